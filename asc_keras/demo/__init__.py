"""The web demo, live and static."""
