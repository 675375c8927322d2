"""A labelled log as the files that a recommender toolkit reads."""
