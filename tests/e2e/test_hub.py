"""Downloads from a mock hub, and sharing its cache with huggingface_hub."""

import json
import os
import pty
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest
from mock_hub import MODEL, MockHub, blob_hash
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
UNWANTED = {"README.md": b"text", "pytorch_model.bin": b"0", "consolidated.safetensors": b"1"}


def tokenizer_file():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer.to_str().encode()


SMALL = {
    "config.json": b"{}",
    "chat_template.jinja": b"",
    "additional_chat_templates/tool_use.jinja": b"tools",
    "tokenizer.json": tokenizer_file(),
}
FILES = {**SMALL, WEIGHTS: random.Random(0).randbytes(300_000)}


def index_of(*shards):
    return json.dumps({"weight_map": {f"w{i}": name for i, name in enumerate(shards)}}).encode()


def contents(folder):
    files = [path for path in folder.rglob("*") if not path.is_dir()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


class User:
    """Someone with an empty home folder, whose hub is the mock."""

    def __init__(self, thinbit, hub, home):
        self.thinbit = type(thinbit)(home / "compiled")
        ours = ("HF_", "HUGGING", "TRANSFORMERS_", "XDG_")
        kept = {name: text for name, text in self.thinbit.env.items() if not name.startswith(ours)}
        self.thinbit.env = {**kept, "HOME": str(home), "HF_ENDPOINT": hub.url(), "no_proxy": "*"}
        self.home = home
        self.cache = home / ".cache/huggingface/hub"
        self.repository = self.cache / "models--owner--name"

    def pull(self, model=MODEL, **env):
        return Path(self.thinbit.json("pull", model, env=env)["path"])

    def pull_error(self, model=MODEL, **env):
        return self.thinbit.error("pull", model, env=env)

    def tokenize(self, **env):
        return self.thinbit.json("tokenize", MODEL, "--text", "ab", env=env)["token_ids"]

    def blob(self, suffix=""):
        return self.repository / "blobs" / (blob_hash(WEIGHTS, FILES[WEIGHTS]) + suffix)


@pytest.fixture
def hub():
    server = MockHub()
    server.publish({**FILES, **UNWANTED})
    yield server
    server.close()


@pytest.fixture
def user(thinbit, hub, tmp_path):
    return User(thinbit, hub, tmp_path / "a usér")


def ranges(hub):
    return [request.headers["Range"] for request in hub.downloads() if request.name == WEIGHTS]


def test_pull_takes_only_what_thinbit_reads(hub, user):
    folder = user.pull()
    assert folder == user.repository / "snapshots" / hub.commit
    assert contents(folder) == FILES


def test_the_index_names_the_shards(hub, user):
    shards = {"a 1#.safetensors": b"first", "b.safetensors": b"second"}
    files = {**SMALL, **shards, INDEX: index_of(*shards, "b.safetensors")}
    hub.publish({**files, **UNWANTED})
    assert contents(user.pull()) == files
    assert contents(user.pull(HF_HUB_OFFLINE="1")) == files


def test_tokenizing_needs_no_weights_and_then_no_requests(hub, user):
    assert user.tokenize() == [0, 1]
    assert {request.name for request in hub.downloads()} <= set(SMALL)
    hub.requests.clear()
    assert user.tokenize() == [0, 1]
    assert hub.requests == []
    assert "has no weights" in user.pull_error(HF_HUB_OFFLINE="1")


def test_only_a_finished_pull_moves_to_a_new_revision(hub, user):
    old = user.pull()
    changed = {**FILES, WEIGHTS: b"new"}
    hub.publish(changed)
    hub.alter = lambda _: b"bad"
    assert "arrived damaged" in user.pull_error()
    assert user.pull(HF_HUB_OFFLINE="1") == old
    hub.alter = lambda data: data
    hub.requests.clear()
    assert contents(user.pull()) == changed
    assert [request.name for request in hub.downloads()] == [WEIGHTS]
    assert contents(user.pull(HF_HUB_OFFLINE="1")) == changed


def test_huggingface_hub_reads_our_cache(hub, user):
    folder = user.pull()
    hub.requests.clear()
    for options in ({"local_files_only": True}, {"endpoint": hub.url(), "token": False}):
        path = huggingface_hub.hf_hub_download(MODEL, WEIGHTS, cache_dir=user.cache, **options)
        assert Path(path) == folder / WEIGHTS
    assert hub.downloads() == []
    scan = huggingface_hub.scan_cache_dir(user.cache)
    assert scan.warnings == []
    assert [repo.size_on_disk for repo in scan.repos] == [sum(map(len, FILES.values()))]


def test_we_complete_the_revision_that_huggingface_hub_cached(hub, user):
    for name in ("config.json", "tokenizer.json", WEIGHTS):
        path = huggingface_hub.hf_hub_download(
            MODEL, name, cache_dir=user.cache, endpoint=hub.url(), token=False
        )
    folder = Path(path).parent
    hub.publish({})
    hub.requests.clear()
    assert user.pull(HF_HUB_OFFLINE="1") == folder
    assert hub.requests == []
    hub.failures = 1000
    assert user.tokenize() == [0, 1]
    hub.failures = 0
    assert user.tokenize() == [0, 1]
    assert contents(folder) == FILES
    assert ranges(hub) == []


def test_a_cut_download_continues(hub, user):
    hub.cuts = [1000, 0, 2000]
    assert contents(user.pull()) == FILES
    assert ranges(hub) == [None, "bytes=1000-", "bytes=1000-", "bytes=3000-"]


@pytest.mark.parametrize("honours_range", [True, False])
def test_the_next_run_resumes(hub, user, honours_range):
    hub.honours_range = honours_range
    hub.cuts = [5000, 0, 0, 0]
    assert "stopped at 5.0 kB of 300.0 kB" in user.pull_error()
    assert not user.blob().exists()
    hub.requests.clear()
    assert contents(user.pull()) == FILES
    assert ranges(hub) == ["bytes=5000-"]
    assert not user.blob(".incomplete").exists()


@pytest.mark.parametrize("size", [5000, 300_000, 400_000])
def test_a_bad_leftover_is_fetched_again(user, size):
    user.blob().parent.mkdir(parents=True)
    user.blob(".incomplete").write_bytes(bytes(size))
    assert contents(user.pull()) == FILES


def test_pull_repairs_a_blob_that_is_short_or_gone(user):
    user.pull()
    user.blob().write_bytes(b"short")
    assert contents(user.pull()) == FILES
    user.blob().unlink()
    assert contents(user.pull()) == FILES


@pytest.mark.parametrize(
    ("alter", "message"),
    [(lambda data: data[::-1], "arrived damaged"), (lambda data: data * 2, "sent more than")],
)
def test_wrong_bytes_never_get_the_final_name(hub, user, alter, message):
    hub.alter = alter
    assert message in user.pull_error()
    assert not user.blob().exists()


def test_a_full_disk_is_an_error_and_the_next_run_resumes(hub, user):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "sh"]
    assert "cannot write" in user.thinbit.error("pull", MODEL, prefix=limited)
    assert not user.blob().exists()
    assert contents(user.pull()) == FILES
    assert ranges(hub) == [None, "bytes=51200-"]


def slowly(data):
    time.sleep(0.3)
    return data


def test_two_processes_download_once(hub, user):
    hub.alter = slowly
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: contents(user.pull()), range(2))) == [FILES, FILES]
    assert ranges(hub) == [None]


def test_a_terminal_shows_a_bar(hub, user):
    hub.alter = slowly
    screen, terminal = pty.openpty()
    subprocess.run(
        [user.thinbit.path, "pull", MODEL], env=user.thinbit.env, stderr=terminal, check=True
    )
    os.close(terminal)
    with os.fdopen(screen, "rb") as shown:
        assert b"Downloading model.safetensors [" in shown.read1()


def test_a_busy_hub_is_asked_again(hub, user):
    hub.failures = 1
    assert contents(user.pull()) == FILES


def test_a_cached_model_works_without_a_network(hub, user):
    user.pull()
    hub.close()
    assert user.tokenize() == [0, 1]
    assert "cannot download owner/name: the request to" in user.pull_error()


def test_offline_mode_makes_no_request(hub, user):
    assert "HF_HUB_OFFLINE is set" in user.pull_error(HF_HUB_OFFLINE="True")
    assert hub.requests == []
    assert contents(user.pull(HF_HUB_OFFLINE="0")) == FILES


def test_the_token_opens_a_gated_model_and_stays_with_the_hub(hub, user):
    hub.token = "hf_secret"
    assert "is gated" in user.pull_error()
    assert "your token" in user.pull_error(HF_TOKEN="hf_other")
    assert contents(user.pull("owner/renamed", HF_TOKEN="hf_secret")) == FILES
    elsewhere = [request for request in hub.requests if request.server == "storage"]
    assert [request.headers["Authorization"] for request in elsewhere] == [None]


def test_the_token_file_may_come_from_windows(hub, user):
    hub.token = "hf_secret"
    user.cache.mkdir(parents=True)
    (user.cache.parent / "token").write_bytes(b"\xef\xbb\xbfhf_secret\r\n")
    assert contents(user.pull()) == FILES


def test_a_token_cannot_add_a_header(hub, user):
    message = user.pull_error(HF_TOKEN="hf_secret\r\nX-Other: 1")
    assert "HF_TOKEN must hold one token" in message
    assert "hf_secret" not in message
    assert hub.requests == []


@pytest.mark.parametrize(
    ("variable", "below"),
    [("HF_HUB_CACHE", ""), ("HF_HOME", "hub"), ("XDG_CACHE_HOME", "huggingface/hub")],
)
def test_variables_move_the_cache(user, variable, below):
    assert user.pull(**{variable: "~/moved"}).parents[2] == user.home / "moved" / below


@pytest.mark.parametrize("header", ["X-Repo-Commit", "ETag"])
def test_headers_cannot_name_paths(hub, user, header):
    hub.extra_headers = {header: "../../escaped".ljust(40, "0")}
    assert "no valid commit, hash and size" in user.pull_error()
    assert not user.home.exists()


def test_an_index_cannot_name_paths(hub, user):
    shard = "../../../escaped.safetensors"
    hub.publish({**SMALL, INDEX: index_of(shard), shard: b"0"})
    assert "not the name of a file beside it" in user.pull_error()
    assert shard not in {request.name for request in hub.requests}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"model.gguf": b"0"}, "that has a config.json"),
        ({**SMALL, **UNWANTED}, "has no weights in safetensors files"),
        ({**SMALL, INDEX: index_of("lost.safetensors")}, "has no lost.safetensors"),
    ],
)
def test_an_unusable_repository_is_explained(hub, user, files, message):
    hub.publish(files)
    assert message in user.pull_error()


def test_an_unknown_model_is_explained(user):
    assert "owner/typo is neither a local folder nor a model" in user.pull_error("owner/typo")
    assert not user.home.exists()


@pytest.mark.parametrize("name", ["./typo", "../typo", "a/b/c", "typo/", "a/b.GGUF", "b.onnx"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, user, name):
    assert f"cannot open {name}: No such file" in user.pull_error(name)
    assert hub.requests == []


def test_a_file_or_a_url_is_not_a_model(hub, user, tmp_path):
    (tmp_path / "model.gguf").write_bytes(b"GGUF")
    assert "is a file" in user.pull_error(tmp_path / "model.gguf")
    assert "is a URL" in user.pull_error(f"{hub.url()}/{MODEL}")


def test_list_and_remove_handle_an_empty_cache_and_a_damaged_entry(user):
    assert user.thinbit.json("list")["models"] == []
    assert "is not in the cache" in user.thinbit.error("remove", MODEL)
    user.thinbit.error("remove", status=2)
    entry = user.home / "compiled" / ("-".join(["0" * 16] * 3) + ".safetensors")
    entry.parent.mkdir(parents=True)
    entry.write_bytes(bytes(1500))
    assert "1.5 kB  (unfinished or damaged)" in user.thinbit.run("list").stdout
    assert user.thinbit.run("remove", "--all").stdout == "Freed 1.5 kB\n"
    assert not entry.exists()


def test_the_real_hub_gives_the_files_that_huggingface_hub_got(thinbit, real_model, tmp_path):
    model = real_model.parents[1].name.removeprefix("models--").replace("--", "/")
    thinbit.json("tokenize", model, "--text", "a", env={"HF_HUB_CACHE": str(tmp_path)})
    (folder,) = tmp_path.glob("*/snapshots/*")
    assert folder.name == real_model.name
    assert (folder / "tokenizer.json").read_bytes() == (real_model / "tokenizer.json").read_bytes()
