"""`run` on a random model with a tokenizer of single bytes, which splits most characters."""

import os
import pty
import re
import select
import shutil
import signal
import termios
import time

import pytest
import torch
from checkpoints import edit_json, load
from talker import write_talker
from tokenizers import Tokenizer


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    return write_talker(tmp_path_factory.mktemp("talker"), "llama")


@pytest.fixture
def folder(talker, tmp_path):
    return shutil.copytree(talker, tmp_path / "model")


def answer(thinbit, folder, *arguments, prompt="Hello", **options):
    return thinbit.json("run", folder, prompt, "--max-tokens", 60, *arguments, **options)


def test_there_is_one_bos_and_a_message_stays_text(thinbit, talker):
    assert answer(thinbit, talker)["prompt_tokens"] == len("_u:Hello_a:")
    assert answer(thinbit, talker, "--raw")["prompt_tokens"] == len("_Hello")
    assert answer(thinbit, talker, prompt="</s>")["prompt_tokens"] == len("_u:</s>_a:")


def test_the_stream_is_the_decoded_text(thinbit, talker):
    whole = answer(thinbit, talker, "--temperature", 2, "--seed", 5)
    assert whole["finish_reason"] == "length"
    assert not whole["text"].isascii()
    tokenizer = Tokenizer.from_file(str(talker / "tokenizer.json"))
    assert whole["text"] == tokenizer.decode(whole["token_ids"])
    arguments = ["--max-tokens", 60, "--temperature", 2, "--seed", 5]
    streamed = thinbit.run("run", talker, "Hello", *arguments).stdout
    assert streamed == re.sub("\r\n?", "\n", whole["text"] + "\n")


def test_a_stop_string_across_tokens(thinbit, talker):
    sampled = ["--temperature", 2, "--seed", 5]
    text = answer(thinbit, talker, *sampled)["text"]
    stop = re.search("[!-~]{2}", text[5:])[0]
    stopped = answer(thinbit, talker, *sampled, "--stop", "never seen", f"--stop={stop}")
    assert (stopped["text"], stopped["finish_reason"]) == (text[: text.index(stop)], "stop")


@pytest.mark.parametrize("file", ["config", "generation_config", "tokenizer_config"])
def test_any_file_can_name_an_end_token(thinbit, folder, file):
    ids = answer(thinbit, folder)["token_ids"]
    end = ids[4]
    if file == "tokenizer_config":
        spelling = Tokenizer.from_file(str(folder / "tokenizer.json")).id_to_token(end)
        edit_json(folder / "tokenizer_config.json", eos_token=spelling)
    else:
        edit_json(folder / f"{file}.json", eos_token_id=[999, end])
    ended = answer(thinbit, folder)
    assert (ended["token_ids"], ended["finish_reason"]) == (ids[: ids.index(end) + 1], "stop")


def test_the_repetition_penalty_is_that_of_transformers(thinbit, folder):
    edit_json(folder / "generation_config.json", repetition_penalty=1.7)
    prompt = Tokenizer.from_file(str(folder / "tokenizer.json")).encode("Hello").ids
    ids = torch.tensor([prompt])
    expected = load(folder).generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=60)
    got = answer(thinbit, folder, "--raw", "--precision", "f32")["token_ids"]
    assert prompt + got == expected[0].tolist()


def test_sampling_follows_the_defaults_and_the_seed(thinbit, folder):
    def ids(*arguments):
        return answer(thinbit, folder, *arguments)["token_ids"]

    greedy = ids()
    edit_json(folder / "generation_config.json", do_sample=True, temperature=1.5)
    assert greedy != ids("--seed", 1) == ids("--seed", 1, "--threads", 3) != ids("--seed", 2)
    assert ids() != ids()
    for option in (["--temperature", 0], ["--top-k", 1], ["--top-p", 0], ["--min-p", 1]):
        assert ids(*option) == greedy


def test_piped_input(thinbit, talker):
    expected = answer(thinbit, talker, prompt="Sum up:\n\none\ntwo")["token_ids"]
    piped = answer(thinbit, talker, prompt="Sum up:", stdin="\ufeffone\r\ntwo")
    assert piped["token_ids"] == expected
    alone = thinbit.json("run", talker, "--max-tokens", 60, stdin="Sum up:\n\none\ntwo")
    assert alone["token_ids"] == expected
    assert "no prompt" in thinbit.error("run", talker)


def test_the_context_is_never_passed_in_silence(thinbit, talker):
    message = thinbit.error("run", talker, "x" * 40, "--raw", "--context", 30)
    assert "41 tokens" in message
    assert "30" in message
    result = thinbit.run("run", talker, "x" * 20, "--raw", "--context", 30)
    assert (result.returncode, "context is full" in result.stderr) == (0, True)


class Chat:
    """`thinbit run` on a terminal."""

    REPORT = rb"\[(\d+) prompt tokens, (\d+) from the cache; (\d+) generated, ([^\]]*)\]"

    def __init__(self, thinbit, *arguments):
        self.process, self.terminal = pty.fork()
        if self.process == 0:
            command = [thinbit.path, "run", *map(str, arguments)]
            os.execve(thinbit.path, command, {**thinbit.env, "TERM": "xterm"})
        self.unread = b""

    def __enter__(self):
        self.wait_for(rb"> ")
        return self

    def __exit__(self, kind, *_):
        if kind is not None:
            os.kill(self.process, signal.SIGKILL)
        else:
            self.type("\x04")
        status = os.waitpid(self.process, 0)[1]
        os.close(self.terminal)
        assert kind is not None or status == 0

    def type(self, text):
        # The editor shows its prompt just before it takes over the terminal.
        deadline = time.monotonic() + 60
        while termios.tcgetattr(self.terminal)[3] & termios.ICANON:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.write(self.terminal, text.encode())

    def interrupt(self):
        os.write(self.terminal, b"\x03")

    def wait_for(self, pattern):
        while not (found := re.search(pattern, self.unread, re.DOTALL)):
            assert select.select([self.terminal], [], [], 60)[0], self.unread
            self.unread += os.read(self.terminal, 65536)
        self.unread = self.unread[found.end() :]
        return found

    def report(self):
        """The prompt's length, how much of it was cached, and the rest of the report."""
        found = self.wait_for(self.REPORT + rb".*> ")
        return int(found[1]), int(found[2]), found[4].decode()


@pytest.mark.parametrize(("kind", "unit"), [("llama", 1), ("lfm2", 64)])
def test_a_chat_keeps_its_cache(thinbit, tmp_path, kind, unit):
    question = "é" * 70 + "\n"
    with Chat(thinbit, write_talker(tmp_path, kind), "--max-tokens", 10) as chat:
        chat.type(question)
        first, cached, _ = chat.report()
        assert (first, cached) == (len("_u:_a:") + 140, 0)
        chat.type("And then?\n")
        assert chat.report()[1] >= first // unit * unit
        chat.type("/clear\n")
        chat.wait_for(rb"\n.*> ")
        chat.type(question)
        assert chat.report()[:2] == (first, (first - 1) // unit * unit)


def test_a_chat_survives_ctrl_c(thinbit, talker):
    with Chat(thinbit, talker) as chat:
        chat.type("half a line")
        chat.wait_for(rb"line")
        chat.interrupt()
        chat.wait_for(rb"> ")
        lengths = []
        for _ in range(2):
            chat.type("Go\n")
            chat.wait_for(rb"Go.{100}")
            chat.interrupt()
            length, cached, rest = chat.report()
            assert "stopped" in rest
            lengths.append(length)
        assert lengths[0] == len("_u:Go_a:") <= cached
