"""Using a saved model: predictions, timelines, exports."""
