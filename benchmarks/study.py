"""What the studies share: their command line, resumable parallel fits, and output files."""

import argparse
import hashlib
import json
import sys
import warnings
from concurrent.futures import as_completed
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import loky

from bayespot import ConvergenceWarning
from bayespot.jit.cache import CODE_DIGEST, compute_source_digest


@dataclass(frozen=True)
class Study:
    output_directory: Path
    is_quick: bool
    data_directory: Path | None  # without it, the parts on real data are skipped
    worker_count: int

    def map_cached(self, function, argument_tuples):
        """Return `function(*arguments)` for each tuple. Both must be serialisable as JSON.

        Results are cached on disk until the code changes, so that an interrupted study resumes.
        """
        code_digest = f"{CODE_DIGEST}-{compute_source_digest(Path(__file__).parent)}"
        cache_directory = self.output_directory / "runs" / code_digest
        cache_directory.mkdir(parents=True, exist_ok=True)
        name = f"{function.__module__}.{function.__name__}"
        paths = [cache_directory / f"{name}-{_hash_json(a)}.json" for a in argument_tuples]
        missing = {p: a for p, a in zip(paths, argument_tuples, strict=True) if not p.exists()}
        # loky would mistake loading the compiled sampler for a memory leak.
        pool = loky.get_reusable_executor(
            self.worker_count, env={"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
        )
        futures = {pool.submit(function, *arguments): path for path, arguments in missing.items()}
        for completed_count, future in enumerate(as_completed(futures), 1):
            temporary_path = futures[future].with_suffix(".tmp")
            temporary_path.write_text(json.dumps(future.result(), default=lambda v: v.tolist()))
            temporary_path.replace(futures[future])
            end = "\n" if completed_count == len(futures) else "\r"
            if sys.stderr.isatty() or end == "\n":
                print(f"{name}: {completed_count} of {len(futures)}", end=end, file=sys.stderr)
        return [json.loads(path.read_text()) for path in paths]

    def write_table(self, name, frame):
        """Save and print the table, without its index."""
        frame.to_csv(self.output_directory / f"{name}.csv", index=False, float_format="%.4g")
        print(f"\n{name}\n{frame.to_string(index=False, float_format='{:.3f}'.format)}", flush=True)

    def write_figure(self, name, figure):
        figure.savefig(self.output_directory / f"{name}.png", dpi=100)


def run_silently(analysis, *arguments, **options):
    """Run without a progress bar or a `ConvergenceWarning`; the tables report convergence."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return analysis(*arguments, progress=False, **options)


def run_command_line(package, parts, default_output_directory):
    """Call `run_study` in the selected modules of a package. Those named `*_real` need --data."""
    parser = argparse.ArgumentParser(description=import_module(package).__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    parser.add_argument("--quick", action="store_true", help="use only a few data sets")
    parser.add_argument("--data", type=Path, help="the directory of real data")
    parser.add_argument("--output", type=Path, default=Path(default_output_directory))
    parser.add_argument("--workers", type=int, default=loky.cpu_count())
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a directory")

    data_directory = options.data and options.data.resolve()
    study = Study(options.output, options.quick, data_directory, options.workers)
    study.output_directory.mkdir(parents=True, exist_ok=True)
    for part in options.parts or parts:
        if part.endswith("_real") and not data_directory:
            print(f"\nSkipped {part}, which needs the real data.")
        else:
            import_module(f".{part}", package).run_study(study)


def _hash_json(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
