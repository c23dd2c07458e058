"""Recipes that rebuild `data/`. Run one as `python -m tools.recipes.NAME`."""
