"""Figures, the web page, and tables for papers."""
