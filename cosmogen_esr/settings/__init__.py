"""The campaign file, validated."""
