"""Example data and helpers for the tests of reading foci."""

AXES = ["x", "y", "z"]
# The Talairach focus is the translation of Lancaster's transform, so it maps to the MNI origin.
VALID_CSV = """\
Study,Contrast,x,y,z,Space,Emotion,code,p
Lee,1,-22,-4.5,-18,MNI,fear,007,0.5
Lee,2,24,-2,-16,MNI,joy,7,1
Kim,1,-1.0423,-1.394,3.6475,TAL,fear,08,
"""
EXPECTED_MNI_POINTS = [[-22, -4.5, -18], [24, -2, -16], [0, 0, 0]]


def has_note(foci, text):
    return any(text in note for note in foci.notes)
