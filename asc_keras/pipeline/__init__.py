"""Training batches as `tf.data` pipelines, and what is done to them on the fly."""
