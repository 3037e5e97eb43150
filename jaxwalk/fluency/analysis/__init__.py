"""The patches and statistics of fluency lists, simulated or observed."""
