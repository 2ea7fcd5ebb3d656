from pathlib import Path

import pandas as pd

from bayespot import CohortResult

CONVERGED_ROW = {"case": "a", "status": "done", "converged": True, "count": 2}
UNCONVERGED_ROW = {"case": "b", "status": "done", "converged": False, "count": 1}
FAILED_ROW = {"case": "c", "status": "failed", "error": "c.nii is truncated."}


def format_paragraphs(rows, scores=None, notes=()):
    cases = pd.DataFrame(rows, columns=["case", "status", "converged", "count", "error"])
    summary = {
        "cases": len(rows),
        "failed": rows.count(FAILED_ROW),
        "regions": int(cases["count"].sum()),
        "scores": scores,
        "notes": list(notes),
        "values_read_as": "probability",
    }
    cases = cases.astype({"converged": "boolean", "count": "Int64"})
    return repr(CohortResult(Path("out"), cases, pd.DataFrame(), summary)).split("\n\n")


def test_warnings_precede_headline():
    paragraphs = format_paragraphs([CONVERGED_ROW, UNCONVERGED_ROW, FAILED_ROW])
    assert paragraphs[:3] == [
        "FAILED, and excluded from every total: 1 of 3 cases (c).",
        "NOT CONVERGED, so unreliable: 1 of 3 cases (b).",
        "3 regions in 2 cases.",
    ]
    assert paragraphs[-1].startswith("c: c.nii is truncated.")


def test_notes_show_scores_and_mark_undefined_values():
    scores = {"cases": 1, "mean_dice": 0.5, "mean_sensitivity": 0.25, "mean_specificity": 1.0}
    scores |= {"lesions": 3, "hits": 1, "misses": 2, "false_positives": 1}
    scores |= {"auroc": None, "average_precision": 0.125}
    headline, _, footer = format_paragraphs([CONVERGED_ROW], scores, ["Columns not used: site."])
    assert headline == "2 regions in 1 case."
    assert footer.splitlines() == [
        "Against the truth in 1 case, mean Dice 0.500, sensitivity 0.250, specificity 1.000.",
        "Hit: 1 of 3 true lesions, with 1 false positive.",
        "By picai_eval: AUROC over cases undefined, average precision over lesions 0.125.",
        "All values were read as probability.",
        "Columns not used: site.",
    ]
