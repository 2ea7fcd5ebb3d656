import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayespot
from bayespot.cli import main
from bayespot.mcmc import runner
from bayespot.simulate import brain_foci
from tests.cli.assertions import assert_command_rejected


@pytest.fixture(autouse=True)
def input_files(working_directory):
    foci = brain_foci(studies=24, rng=0).drop(columns="space").rename(columns={"study": "paper"})
    foci.assign(task=np.resize(["a=1", "b c", "d"], len(foci))).to_csv("foci.csv", index=False)
    Path("extra.txt").write_text("//Reference=Talairach\n//Smith: faces\n20 -5 -12\n-20 -5 -12\n")
    Path("invalid.txt").write_text("//Reference=MNI\n//Smith: faces\n20 -5 -12\n_38 1 2\n")


def read_summary(directory):
    return json.loads(Path(directory, "summary.json").read_text())


def test_command_result_equals_cluster_foci(capfd):
    assert main(["foci", "foci.csv", "--seed", "5"]) == 0
    expected = bayespot.cluster_foci("foci.csv", rng=5)
    assert capfd.readouterr().out.startswith(repr(expected))
    assert bayespot.load("foci-foci").to_datatree().identical(expected.to_datatree())
    # Points with no space have no brain maps.
    assert expected.summary["input"]["space"] is None
    assert not Path("foci-foci/labels.nii.gz").exists()


@pytest.mark.slow
def test_every_option_is_passed_to_cluster_foci():
    settings = {"space": "mni", "study": "paper", "by": "truth", "atlas": "AAL", "chains": 2}
    options = [f"--{key}={value}" for key, value in settings.items()]
    options += ["--where", "task=a=1", "--where", "task=b c", "--strict", "--seed=0", "-o", "out"]
    assert main(["foci", "foci.csv", *options]) == 0
    summary = read_summary("out")
    assert summary["settings"] == settings | {
        "where": {"task": ["a=1", "b c"]},
        "strict": True,
        "model": "default",
        "precisions": None,
    }
    assert len(pd.read_csv("out/foci.csv")) == 192 and summary["diagnostics"]["draws"] >= 800
    assert list(pd.read_csv("out/tabulation.csv").columns[1:]) == list("01234")  # truth's values


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayespot.ConvergenceWarning")
def test_model_and_precisions_are_passed_to_cluster_foci():
    options = "--model paper --precisions 0.1 2 --chains 1 --seed 0 -o out"
    main(["foci", "foci.csv", *options.split()])
    summary = read_summary("out")
    priors = summary["priors"]
    assert (priors["precisions"], priors["group_precisions"]) == ([0.1], [2.0])
    assert summary["precisions"] == [0.1, 2.0]


@pytest.mark.slow
def test_multiple_files_are_concatenated_and_converted_to_mni():
    pd.read_csv("foci.csv").rename(columns={"paper": "study"}).to_csv("table.tsv", sep="\t")
    assert main(["foci", "table.tsv", "extra.txt", "--space", "MNI", "--seed", "0"]) == 0
    summary = read_summary("table-foci")
    assert [summary["input"][key] for key in ("foci", "studies", "converted")] == [290, 25, 2]
    assert any("Talairach" in note for note in summary["notes"])


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ("missing.csv", r"missing\.csv"),
        ("invalid.txt", r"invalid\.txt, line 4"),
        ("foci.csv --where task", "COLUMN=VALUE"),
        ("foci.csv --where task=z", "task"),
        ("foci.csv --by mood", "mood"),
        ("foci.csv --space mni --atlas none.nii", r"none\.nii"),
        ("foci.csv --space mars", "mars"),
        ("foci.csv --model best", "'paper'"),
        ("foci.csv --precisions 1 1", "precisions.*'paper'"),
        ("foci.csv --model paper --precisions 0 1", "precisions.*two numbers"),
    ],
)
def test_invalid_input_prints_one_error_and_writes_nothing(arguments, pattern, capfd):
    assert_command_rejected(f"foci {arguments}", pattern, capfd)


@pytest.mark.slow
def test_characters_outside_stdout_encoding_are_escaped(monkeypatch):
    pd.read_csv("foci.csv").assign(task="Müller").to_csv("foci.csv")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["foci", "foci.csv", "--space=mni", "--by=task", "--seed=0"]) == 0
    assert rb"M\xfcller" in sys.stdout.buffer.getvalue()


def test_unconverged_result_warns_and_prints_warning_first(monkeypatch):
    monkeypatch.setattr(runner, "ATTEMPT_THINNINGS", (1,))
    monkeypatch.setattr(runner, "CHECKPOINTS", (8,))
    with pytest.warns(bayespot.ConvergenceWarning):
        assert repr(bayespot.cluster_foci("foci.csv", rng=0)).startswith("NOT CONVERGED")
