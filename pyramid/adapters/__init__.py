"""Memory behind the interfaces of agent frameworks. Each module needs its own framework, and no other."""
