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
import onnx
import pytest
from gguf_files import write_gguf
from mock_hub import MODEL, MockHub, blob_hash
from onnx_runs import infer, node, normal, relative_error, write_graph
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

    def tokenize(self, model=MODEL, **env):
        return self.thinbit.json("tokenize", model, "--text", "ab", env=env)["token_ids"]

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
        (UNWANTED, "that has a file config.json"),
        ({**SMALL, **UNWANTED}, "has no weights in safetensors files"),
        ({**SMALL, INDEX: index_of("lost.safetensors")}, "has no lost.safetensors"),
    ],
)
def test_an_unusable_repository_is_explained(hub, user, files, message):
    hub.publish(files)
    assert message in user.pull_error()


QUANTIZED = {
    name: name.encode()
    for name in [
        "README.md",
        "mmproj-m-F16.gguf",
        "m.imatrix.gguf",
        "m-BF16.gguf",
        "m-IQ4_K_M.gguf",
        "m-Q4_K.gguf",
        "m.Q4_K_M.gguf",
        "m-q4_0.GGUF",
        "a folder/m-Q6_K.gguf",
        "m-Q2_K.gguf",
        "other-Q2_K.gguf",
        "Q8_0/m-Q8_0-00002-of-00002.gguf",
        "Q8_0/m-Q8_0-00001-of-00002.gguf",
        "lost-Q3_K-00001-of-00002.gguf",
        "../outside-Q5_K.gguf",
    ]
}


@pytest.mark.parametrize(
    ("tag", "names"),
    [
        ("q4_k_m", ["m.Q4_K_M.gguf"]),
        ("Q4_K", ["m-Q4_K.gguf"]),
        ("Q4_0", ["m-q4_0.GGUF"]),
        ("Q6_K", ["a folder/m-Q6_K.gguf"]),
        ("m-Q2_K.gguf", ["m-Q2_K.gguf"]),
        ("Q8_0", [f"Q8_0/m-Q8_0-0000{part}-of-00002.gguf" for part in (1, 2)]),
    ],
)
def test_a_tag_names_a_gguf_model(hub, user, tag, names):
    hub.publish(QUANTIZED)
    folder = user.repository / "snapshots" / hub.commit
    assert user.pull(f"{MODEL}:{tag}") == folder / names[0]
    assert contents(folder) == {name: QUANTIZED[name] for name in names}
    assert user.pull(f"{MODEL}:{tag}", HF_HUB_OFFLINE="1") == folder / names[0]
    assert "HF_HUB_OFFLINE is set" in user.pull_error(f"{MODEL}:BF16", HF_HUB_OFFLINE="1")


TAGS = "Q8_0, Q6_K, Q3_K, BF16, IQ4_K_M, m-Q2_K.gguf, Q4_K, q4_0, Q4_K_M, other-Q2_K.gguf\n"


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("", f"owner/name:TAG, where TAG is {TAGS}"),
        (":F16", f"no model with the tag F16. Its tags are {TAGS}"),
        (":Q5_K", "no model with the tag Q5_K"),
        (":Q2_K", "where FILE is m-Q2_K.gguf, other-Q2_K.gguf"),
        (":Q3_K", "has no lost-Q3_K-00002-of-00002.gguf"),
        (":", "no tag after its colon"),
    ],
)
def test_a_tag_that_names_no_one_model_is_explained(hub, user, suffix, message):
    hub.publish(QUANTIZED)
    assert message in user.pull_error(MODEL + suffix)
    assert hub.downloads() == []


def gguf_vocabulary(path):
    keys = {"model": "gpt2", "pre": "gpt-2", "tokens": ["b", "a", "bb"], "merges": ["b b"]}
    keys = {f"tokenizer.ggml.{key}": value for key, value in keys.items()}
    return write_gguf(path, "llama", keys, {}).read_bytes()


@pytest.mark.parametrize("others", [{}, {"config.json": b"{}"}])
def test_the_only_gguf_model_needs_no_tag_and_then_no_requests(hub, user, tmp_path, others):
    hub.publish({"m-Q4_0.gguf": gguf_vocabulary(tmp_path / "m"), "mmproj.gguf": b"0", **others})
    assert user.tokenize() == [1, 0]
    hub.requests.clear()
    assert user.tokenize() == user.tokenize(f"{MODEL}:Q4_0") == [1, 0]
    assert hub.requests == []
    assert user.pull().name == "m-Q4_0.gguf"


def test_a_tag_chooses_between_a_checkpoint_and_gguf(hub, user, tmp_path):
    assert "has no model in GGUF" in user.pull_error(f"{MODEL}:Q4_0")
    hub.publish({**FILES, "m-Q4_0.gguf": gguf_vocabulary(tmp_path / "m")})
    assert user.tokenize(f"{MODEL}:Q4_0") == [1, 0]
    assert user.tokenize() == [0, 1]


def test_gguf_files_are_shared_with_huggingface_hub(hub, user):
    hub.publish(QUANTIZED)
    options = {"cache_dir": user.cache, "endpoint": hub.url(), "token": False}
    files = (
        huggingface_hub.HfApi(hub.url(), token=False).model_info(MODEL, revision="main").siblings
    )
    assert [file.rfilename for file in files] == list(QUANTIZED)
    first = huggingface_hub.hf_hub_download(MODEL, "Q8_0/m-Q8_0-00001-of-00002.gguf", **options)
    assert "HF_HUB_OFFLINE is set" in user.pull_error(f"{MODEL}:Q8_0", HF_HUB_OFFLINE="1")
    hub.requests.clear()
    assert user.pull(f"{MODEL}:Q8_0") == Path(first)
    assert [request.name for request in hub.downloads()] == ["Q8_0/m-Q8_0-00002-of-00002.gguf"]
    assert huggingface_hub.scan_cache_dir(user.cache).warnings == []


def test_an_onnx_model_comes_with_its_data_and_then_needs_no_requests(hub, user, tmp_path):
    x, weights = normal(2, 40), normal(40, 30)
    model = write_graph(tmp_path / "model.onnx", [node("MatMul", "x w")], {"x": x}, {"w": weights})
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="model.onnx_data")
    wanted = {f"onnx/{path.name}": path.read_bytes() for path in tmp_path.glob("model.onnx*")}
    wanted |= {"preprocessor_config.json": b"{}", **SMALL}
    hub.publish({**wanted, "onnx/model_q4.onnx": b"0", **UNWANTED})
    assert relative_error(infer(user.thinbit, MODEL, {"x": x})["y"], x @ weights) < 1e-6
    assert contents(user.repository / "snapshots" / hub.commit) == wanted
    hub.requests.clear()
    for name in (MODEL, f"{MODEL}:onnx", f"{MODEL}:onnx/model.onnx"):
        assert user.thinbit.json("inspect", name)["architecture"] == "onnx"
    assert user.tokenize() == [0, 1]
    assert "is an ONNX graph" in user.thinbit.error("run", MODEL, "Hi")
    assert hub.requests == []


def test_a_tag_chooses_between_a_checkpoint_and_onnx(hub, user):
    assert "has no ONNX model" in user.pull_error(f"{MODEL}:onnx")
    hub.publish({**FILES, "a.onnx": b"0", "half/b.onnx": b"1"})
    assert "where FILE is a.onnx, half/b.onnx" in user.pull_error(f"{MODEL}:onnx")
    assert "has no ../b.onnx" in user.pull_error(f"{MODEL}:../b.onnx")
    assert user.pull(f"{MODEL}:half/b.onnx").read_bytes() == b"1"
    assert user.pull().is_dir()


def test_pull_takes_an_adapter(hub, user):
    adapter = {"adapter_config.json": b"{}", "adapter_model.safetensors": b"0"}
    hub.publish({**adapter, **UNWANTED})
    assert contents(user.pull()) == adapter
    hub.publish({"adapter_config.json": b"{}", "adapter_model.bin": b"0"})
    assert "has no adapter_model.safetensors" in user.pull_error()


def test_lora_takes_an_id(hub, user, small_model, tmp_path):
    def error(adapter):
        output = tmp_path / "m.thinbit"
        return user.thinbit.error("compile", small_model("llama"), "--lora", adapter, "-o", output)

    assert "that has a file adapter_config.json" in error(MODEL)
    assert "takes no tag" in error(f"{MODEL}:Q4_0")
    hub.publish({"adapter_config.json": b"[]", "adapter_model.safetensors": b"0"})
    assert f"{hub.commit}/adapter_config.json" in error(MODEL)
    hub.requests.clear()
    assert f"{hub.commit}/adapter_config.json" in error(MODEL)
    assert hub.requests == []


def test_an_unknown_model_is_explained(user):
    assert "owner/typo is neither a local folder nor a model" in user.pull_error("owner/typo")
    assert not user.home.exists()


@pytest.mark.parametrize("name", ["./typo", "../typo", "a/b/c", "typo/", "a/b.GGUF", "b.onnx"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, user, name):
    assert f"cannot open {name}: No such file" in user.pull_error(name)
    assert hub.requests == []


def test_a_file_is_its_own_path_and_a_url_is_no_model(hub, user, tmp_path):
    (tmp_path / "model.gguf").write_bytes(b"GGUF")
    assert user.pull(tmp_path / "model.gguf") == tmp_path / "model.gguf"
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
