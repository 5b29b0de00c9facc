"""What the web page shows and saves, as plain data. It changes with the page's design, so it is not public."""
