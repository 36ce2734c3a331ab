"""Campaigns: the pool, the stages, and resuming."""
