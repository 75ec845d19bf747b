"""What a researcher would write with the same libraries."""
