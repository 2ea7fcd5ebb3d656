"""Reading images and masks, and writing maps."""
