"""A trial's cache key: a hash of everything that decides its result."""

import hashlib
from functools import cache

from leakbench.sweep import environment
from leakbench.sweep.plugins import Plugins, is_plugin
from leakbench.sweep.worker import Trial
from leakbench.trial import Setting


class Keys:
    def __init__(self, plugins: Plugins, drawn: dict[tuple[str, int], str | None]) -> None:
        """`drawn` has the hash of what each of a user's generators gives for each seed."""
        self._environment = environment.signature()
        self._installed = cache(environment.installed)
        self._of_setting = cache(self._setting)
        self._of_code = cache(plugins.fingerprint)
        self._drawn = drawn

    def __call__(self, trial: Trial) -> bytes | None:
        """None for a trial that cannot be fingerprinted, and so is never cached."""
        setting, content = self._of_setting(trial.setting), self._content(trial)
        if setting is None or content is None:
            return None
        return hashlib.blake2b(
            f"{setting} {content} {trial.seed}".encode(), digest_size=20
        ).digest()

    def _setting(self, setting: Setting) -> str | None:
        plugins = [part for part in setting.parts.values() if is_plugin(part)]
        code = [self._of_code(part) for part in plugins]
        if None in code:
            return None
        # A plug-in may lean on any installed package.
        installed = self._installed() if plugins else ""
        decisive = (self._environment, installed, setting.identity, code)
        return hashlib.sha256(repr(decisive).encode()).hexdigest()

    def _content(self, trial: Trial) -> str | None:
        data = trial.setting.data
        if trial.table is not None:
            return trial.table.digest
        if data.is_builtin:
            return "decided by the code, the parameters and the seed"
        return self._drawn[data.identity, trial.seed]
