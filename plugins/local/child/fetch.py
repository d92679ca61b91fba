"""The child that downloads a model into the cache. The target file appears whole or not at all."""

import fcntl
import os
import re
import shutil
import signal
import ssl
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import disable_progress_bars

from sixgate.plugins.local.child import convert, convert_bert
from sixgate.plugins.local.child.main import lower_priority, run
from sixgate.plugins.local.jobs import Fetch, LocalModelError, WrongModel

_TIMEOUT_SECONDS = 60
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_PART = re.compile(r"-\d{5}(?=-of-\d{5}\.gguf$)")


class Converter[Config](Protocol):
    """A module that turns one architecture's safetensors into a GGUF."""

    @property
    def DESCRIPTION_FILES(self) -> Iterable[str]: ...

    def read_config(self, folder: Path, /) -> Config: ...

    def convert(self, folder: Path, config: Config, target: Path, /) -> None: ...


class Repo:
    """A hub repo at one commit, so that a push during the download cannot mix two versions."""

    def __init__(self, job: Fetch) -> None:
        self._hub = huggingface_hub.HfApi(job.hub_url, token=False)
        self._name = job.repo
        with self._plain_errors():
            info = self._hub.model_info(job.repo, timeout=30)
        self._commit = info.sha
        self.files = sorted(file.rfilename for file in info.siblings or [])

    def download(self, files: Iterable[str], folder: Path) -> None:
        with self._plain_errors():
            for file in files:
                self._hub.hf_hub_download(self._name, file, revision=self._commit, local_dir=folder)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except errors.GatedRepoError as error:
            raise WrongModel("it needs a login; download a GGUF of it yourself and name its path") from error
        except errors.HfHubHTTPError as error:
            if error.response.status_code in (401, 404):  # to a stranger, a missing repo looks like a private one
                raise WrongModel(f"the hub has no public repo {self._name}; check the spelling") from error
            raise LocalModelError(f"the hub answered HTTP {error.response.status_code}") from error
        except (httpx.HTTPError, errors.LocalEntryNotFoundError) as error:
            reason = " ".join(str(error.__cause__ or error).split())
            raise LocalModelError(f"cannot reach the hub ({reason}); check the network and the proxy") from error


def fetch(job: Fetch, answer: Callable[[str], None]) -> None:
    if job.embedding:
        lower_priority()
    _use_network(job)
    target = Path(job.target)
    _show(f"Downloading {job.repo} into {target.parent}. This happens once.")
    with _workspace(target) as folder:
        if not target.exists():  # another process may have fetched it while we waited
            repo = Repo(job)
            if job.file:
                _fetch_gguf(repo, job.file, folder, target)
            elif job.embedding:
                _fetch_and_convert(repo, convert_bert, folder, target)
            else:
                _fetch_and_convert(repo, convert, folder, target)
    answer(job.target)


def _use_network(job: Fetch) -> None:
    if huggingface_hub.is_offline_mode():
        raise LocalModelError("it is not downloaded yet, and HF_HUB_OFFLINE is set")
    if job.proxy:  # set here, not by the daemon: the URL may hold a password, and `ps` shows a starting environment
        os.environ.update(ALL_PROXY=job.proxy, NO_PROXY=",".join(name.lstrip(".") for name in job.no_proxy))
    trusted = ssl.create_default_context()
    if job.ca_file:
        trusted.load_verify_locations(job.ca_file)
    hooks = {"request": [_limit_connecting]}
    huggingface_hub.set_client_factory(
        lambda: httpx.Client(verify=trusted, follow_redirects=True, timeout=_TIMEOUT_SECONDS, event_hooks=hooks)
    )


def _limit_connecting(request: httpx.Request) -> None:
    """The hub's timeout variables may be huge, to mean never. httpcore overflows on connecting with over 24 days."""
    request.extensions["timeout"]["connect"] = _TIMEOUT_SECONDS


@contextmanager
def _workspace(target: Path) -> Iterator[Path]:
    """An empty folder beside the target, ours alone. What a killed process left there is cleared first."""
    target.parent.mkdir(parents=True, exist_ok=True)
    folder = target.with_name(f".{target.name}.partial")
    with target.with_name(f".{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, so that a cancelled download is removed
        try:
            yield folder
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            shutil.rmtree(folder, ignore_errors=True)


def _fetch_gguf(repo: Repo, file: str, folder: Path, target: Path) -> None:
    if file not in repo.files:
        raise WrongModel(f"the repo has no file {file}{_suggest_ggufs(repo)}")
    # A large model comes in numbered parts, which llama.cpp looks for beside the first.
    others = [other for other in repo.files if other != file and _PART.sub("", other) == _PART.sub("", file)]
    repo.download([file], folder)
    with (folder / file).open("rb") as download:
        if download.read(4) != b"GGUF":
            raise WrongModel(f"{file} is not a GGUF file")
    repo.download(others, folder)
    for part in others:
        _publish(folder / part, target.with_name(Path(part).name))
    _publish(folder / file, target)


def _fetch_and_convert[Config](repo: Repo, converter: Converter[Config], folder: Path, target: Path) -> None:
    weights = [file for file in repo.files if _WEIGHTS.fullmatch(file)]
    if not weights or "config.json" not in repo.files:
        raise WrongModel(f"the repo has no safetensors model{_suggest_ggufs(repo)}")
    with disable_progress_bars():
        repo.download([file for file in converter.DESCRIPTION_FILES if file in repo.files], folder)
    config = converter.read_config(folder)
    repo.download(weights, folder)
    _show("Converting it to GGUF…")
    converter.convert(folder, config, folder / target.name)
    _publish(folder / target.name, target)


def _show(step: str) -> None:
    if sys.stderr.isatty():  # like the progress bar
        print(step, file=sys.stderr)


def _suggest_ggufs(repo: Repo) -> str:
    ggufs = [file for file in repo.files if file.lower().endswith(".gguf")]
    return f"; name one of its GGUF files, such as {', '.join(ggufs[:5])}" if ggufs else ""


def _publish(finished: Path, target: Path) -> None:
    with finished.open("rb") as file:
        os.fsync(file.fileno())  # or a power cut could leave a short file under the final name
    finished.replace(target)


if __name__ == "__main__":
    run(Fetch, fetch)
