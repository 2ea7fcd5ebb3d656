"""Text and HTML reports of a cohort."""
