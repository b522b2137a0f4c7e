"""Every file's analysis: from the cache where that is still true, and made anew otherwise."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from zlib import crc32

from invar_core import (
    Context,
    Rule,
    code_fingerprint,
    digest,
    environment_fingerprint,
    from_plain,
    reference_to,
    to_plain,
)
from invar_python.settings import GuardSettings
from invar_python.static.facts import Analysis, Surroundings, unanalysed
from invar_python.static.files.discovery import read_source
from invar_python.static.rules.authoring import AUDITS, PATTERNS

_JOB = "invar_python.static.scanning.analysis:analyse_batch"
OUTLINES = "outlines"
_SHARDS = 8  # an edit rewrites one, and a warm run reads them all
_BATCH_BYTES = 200_000
_WORTH_WORKERS = 4 * _BATCH_BYTES


class Store:
    """`analyses` starts with the cached ones whose file is as it was. `previous` also has those of edited files."""

    def __init__(
        self,
        context: Context,
        settings: GuardSettings,
        rules: Sequence[Rule],
        paths: Sequence[str],
        *,
        use_cache: bool,
        workers: int | None,
        name: str = "",
    ) -> None:
        self._context = context
        self._settings = settings
        self._workers = workers
        rules = [rule for rule in rules if AUDITS not in rule.traits]
        self._checks = [(rule.name, rule.check, tuple(rule.traits.get("zones", ()))) for rule in rules]
        self._addresses = [(name, _address(check), zones) for name, check, zones in self._checks]
        addresses = [address for _, address, _ in self._addresses]
        # A rule with no address, such as a closure, can be neither fingerprinted nor sent to a worker.
        self._is_portable = all(addresses)
        # Apart, so that a run with --suggest leaves the usual one warm.
        self._is_for_guard = not name
        name = name or ("suggest" if any(rule.category == PATTERNS for rule in rules) else "static")
        self._cache = context.cache(name, enabled=use_cache and self._is_portable)
        self._key = self._outline_key = ""
        if self._cache.folder:
            self._key = self._outline_key = digest(code_fingerprint(_JOB), environment_fingerprint(), repr(settings))
            if addresses:
                self._key = digest(self._key, code_fingerprint(*addresses), repr(self._addresses))
        self._stale_shards: set[str] = set()
        self._sizes: dict[str, int] = {}
        self.previous: dict[str, Analysis] = {}
        for shard in set(map(_shard, paths)):
            self.previous |= self._cache.get(shard, self._key) or {}
        self.analyses = {path: self.previous[path] for path in paths if self._is_current(path)}

    def _is_current(self, path: str) -> bool:
        try:
            data = read_source(f"{self._context.root}/{path}")
        except OSError:
            return False
        self._sizes[path] = len(data)
        known = self.previous.get(path)
        return known is not None and not known["crashes"] and known["digest"] == digest(data)

    def analyse(self, files: Mapping[str, Surroundings]) -> None:
        if not files:
            return
        from invar_python.static.scanning.analysis import analyse_files

        size = sum(self._sizes.get(path, 0) for path in files)
        if size >= _WORTH_WORKERS and self._workers != 1 and self._is_portable:
            results = self._in_workers(files)
        else:
            checks = self._checks if self._is_for_guard else None
            results = analyse_files(self._context.root, files, self._settings, checks)
        for done, (path, analysis) in enumerate(results, 1):
            self.analyses[path] = analysis
            self._stale_shards.add(_shard(path))
            self._context.progress(done, len(files), path)

    def _in_workers(self, files: Mapping[str, Surroundings]) -> Iterator[tuple[str, Analysis]]:
        from invar_core import Job, JobEnd
        from invar_python.static.scanning.analysis import AnalysisRequest

        checks = self._addresses if self._is_for_guard else None
        root, settings = str(self._context.root), to_plain(self._settings)

        def job_for(batch: dict[str, Surroundings]) -> Job:
            request = AnalysisRequest(root=root, files=batch, settings=settings, checks=checks)
            return Job(run=_JOB, payload=to_plain(request), group="static", preload=(_JOB.partition(":")[0],))

        with self._context.executor(self._workers, name="local") as executor:
            for batch in self._batches(files):
                executor.submit(job_for(batch))
            for result in executor.results():
                batch = from_plain(result.job.payload, AnalysisRequest).files
                if result.end == JobEnd.DONE:
                    yield from result.value.items()
                    continue
                for path, surroundings in batch.items():
                    if len(batch) > 1:  # alone, a file can spoil only itself
                        executor.submit(job_for({path: surroundings}))
                    else:
                        problem = f"reading {path} was cut short: {result.error}. Add it to exclude_paths if this lasts"
                        yield path, unanalysed("", surroundings, problem)

    def _batches(self, files: Mapping[str, Surroundings]) -> Iterator[dict[str, Surroundings]]:
        batch: dict[str, Surroundings] = {}
        size = 0
        for path, surroundings in files.items():
            batch[path] = surroundings
            size += self._sizes.get(path, 0)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = {}, 0
        if batch:
            yield batch

    def save(self) -> None:
        for shard in self._stale_shards if self._cache.folder else ():
            kept = {path: analysis for path, analysis in self.analyses.items() if _shard(path) == shard}
            self._cache.put(shard, self._key, kept)
            if self._is_for_guard:  # for navigation, which loads no rules and so cannot know their key
                plain = {path: {**analysis, "findings": [], "crashes": {}} for path, analysis in kept.items()}
                self._context.cache(OUTLINES).put(shard, self._outline_key, plain)


def _shard(path: str) -> str:
    return f"files {crc32(path.encode(errors='surrogatepass')) % _SHARDS}"


def _address(check: object) -> str:
    """Where another process finds a rule's function, or "" if it cannot."""
    if isinstance(check, str):
        return check
    found = getattr(sys.modules.get(getattr(check, "__module__", "")), getattr(check, "__qualname__", ""), None)
    is_found = found is check or (isinstance(found, Rule) and found.check is check)
    return reference_to(check) if is_found and callable(check) else ""
