"""Explores the paths of contracted functions with the CrossHair solver."""
