"""Reading DICOM. It is never written: the maps of a DICOM input are NIfTI."""
