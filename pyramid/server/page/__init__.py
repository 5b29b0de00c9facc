"""The web page: its static files, and the routes that only it calls. Those are no public interface."""
