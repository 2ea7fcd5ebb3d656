"""The overlap metric with which end-to-end tests compare segmentations."""


def compute_dice(first_mask, second_mask):
    return 2 * (first_mask & second_mask).sum() / (first_mask.sum() + second_mask.sum())
