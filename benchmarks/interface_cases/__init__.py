"""The features that interfaces.py times, and their simulated files."""
