"""Systems: feature settings, a network and a recipe. Nothing here imports Keras."""
