"""The configs: the packaged ones, behind those in a user's --config-dir."""

from pathlib import Path
from typing import Any

# compose() needs process-wide state that a caller's own Hydra app may hold, and spends 30 ms a
# call on Hydra's own config. Its parts need neither, so the dependency is pinned below 1.4.
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.sources_registry import SourcesRegistry
from hydra.version import setbase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from leakbench.component import SEED_PLACEHOLDER, Component
from leakbench.errors import UsageError, suggest

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package, and a checkout holds it beside.
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
CONFIG_GROUPS = ("experiment", "data", "split", "encoder", "model")
_TRAITS = ("_regressor_", "_standardize_", "_split_", "_install_", "_leaks_")


class Catalog:
    def __init__(self, config_dir: Path | None = None) -> None:
        if config_dir and not config_dir.is_dir():
            raise UsageError(f"--config-dir {config_dir} is not a folder.")
        self._folders = [config_dir.resolve(), BUILT_IN] if config_dir else [BUILT_IN]
        search_path = ConfigSearchPathImpl()
        for folder in self._folders:
            search_path.append("leakbench", f"file://{folder}")
        SourcesRegistry.instance().register(FileConfigSource)
        setbase("1.3")
        self._repository = ConfigRepository(search_path)

    def options(self, group: str) -> list[str]:
        if group not in CONFIG_GROUPS:
            raise UsageError(f"glob() lists a group's options, and {group} is no group.")
        return sorted({file.stem for f in self._folders for file in (f / group).glob("*.yaml")})

    def file(self, group: str, option: Any) -> Path:
        files = (folder / group / f"{option}.yaml" for folder in self._folders)
        if found := next(filter(Path.is_file, files), None):
            return found
        if (self._folders[0] / group / f"{option}.yml").is_file():
            raise UsageError(f"Rename {group}/{option}.yml: a config must end in .yaml.")
        raise UsageError(f"Unknown {group} {option!r}. {suggest(option, self.options(group))}")

    def description(self, group: str, option: str) -> str:
        """The comment on a config's first line."""
        first = self.file(group, option).read_text("utf-8-sig").partition("\n")[0]
        return first[1:].strip() if first.startswith("#") and "@package" not in first else ""

    def load(self, path: str) -> dict[str, Any]:
        """A config, merged with those in its `defaults` list."""
        try:
            defaults = create_defaults_list(self._repository, path, [], False, False).defaults
            parts: list[Any] = [self._repository.load_config(d.config_path or "") for d in defaults]
            config = OmegaConf.to_container(OmegaConf.merge(*(part.config for part in parts)))
        except Exception as error:  # YAML, OmegaConf and Hydra share no base class
            raise UsageError(f"Cannot read {path}.yaml: {' '.join(str(error).split())}") from error
        if not isinstance(config, dict):
            raise UsageError(f"{path}.yaml must hold keys and values, not a list.")
        return {str(key): value for key, value in config.items()}

    def component(self, group: str, option: Any) -> Component:
        self.file(group, option)
        params = self.load(f"{group}/{option}")
        target = params.pop("_target_", None)
        if not isinstance(target, str):
            raise UsageError(f"{group}/{option}.yaml needs a _target_, such as my_module.MyClass.")
        traits = {key.strip("_"): params.pop(key) for key in _TRAITS if key in params}
        return Component(str(option), target, params, traits)


def interpolate(params: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Resolve `${group.key}` across a setting's groups. `${seed}` stays for each trial to fill."""
    try:
        config = OmegaConf.create(params | {"seed": "\\" + SEED_PLACEHOLDER})
        resolved: Any = OmegaConf.to_container(config, resolve=True)
    except OmegaConfBaseException as error:
        raise UsageError(f"Cannot resolve a ${{...}}: {str(error).splitlines()[0]}") from error
    return {group: resolved[group] for group in params}
