"""A trial's cache key: a hash of everything that decides its result."""

import hashlib
from contextlib import suppress
from functools import cache

from leakbench.sweep import environment
from leakbench.sweep.plugins import Plugins, is_plugin
from leakbench.sweep.worker import Trial
from leakbench.trial import Setting, draw


class Keys:
    def __init__(self, plugins: Plugins) -> None:
        self._environment = environment.signature()
        self._installed = cache(environment.installed)
        self._of_setting = cache(self._setting)
        self._of_code = cache(plugins.fingerprint)
        self._drawn: dict[tuple[str, int], str | None] = {}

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
        # A user's generator may take its rows from anywhere, so only the rows themselves tell.
        if (data.identity, trial.seed) not in self._drawn:
            self._drawn[data.identity, trial.seed] = None
            with suppress(Exception, SystemExit):  # the trial will report it
                self._drawn[data.identity, trial.seed] = draw(data, trial.seed).digest
        return self._drawn[data.identity, trial.seed]
