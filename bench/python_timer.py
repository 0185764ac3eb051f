"""Times one run of a peer that is a Python package, in the interpreter that has the package.

Usage: python_timer.py PEER FOLDER SETTINGS_JSON JOB_JSON. Prints tokens a second by phase.
"""

import json
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from peer import WARM_UP_TOKENS, Job, Settings, Speeds

# Feeds the tokens to an empty cache and picks `count` more, which takes `count` forward passes.
# Returns the seconds that took.
Generate = Callable[[list[int], int], float]
# Inside any vocabulary, and clear of the usual special tokens.
TOKEN_IDS = range(32, 256)


def load_openvino(folder: Path, settings: Settings, threads: int) -> Generate:
    import openvino
    import openvino_genai

    pipeline = openvino_genai.LLMPipeline(folder, "CPU", INFERENCE_NUM_THREADS=threads, **settings)

    def generate(tokens: list[int], count: int) -> float:
        config = openvino_genai.GenerationConfig(max_new_tokens=count, ignore_eos=True)
        inputs = openvino.Tensor(np.array([tokens], np.int64))
        start = time.perf_counter()
        result = pipeline.generate(inputs, config)
        seconds = time.perf_counter() - start
        if len(result.tokens[0]) != count:
            raise RuntimeError(f"generated {len(result.tokens[0])} tokens of {count}")
        return seconds

    return generate


def load_onnxruntime(folder: Path, settings: Settings, threads: int) -> Generate:
    import onnxruntime_genai

    config = onnxruntime_genai.Config(str(folder))
    options = {"intra_op_num_threads": threads, "inter_op_num_threads": 1, **settings}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": options}}}))
    model = onnxruntime_genai.Model(config)

    def generate(tokens: list[int], count: int) -> float:
        length = len(tokens) + count
        parameters = onnxruntime_genai.GeneratorParams(model)
        parameters.set_search_options(do_sample=False, min_length=length, max_length=length)
        generator = onnxruntime_genai.Generator(model, parameters)
        start = time.perf_counter()
        generator.append_tokens(np.array(tokens, np.int32))
        for _ in range(count):
            generator.generate_next_token()
        return time.perf_counter() - start

    return generate


def measure(generate: Generate, job: Job) -> Speeds:
    # Each call gets other tokens, so that a prefix cache has nothing to reuse.
    generator = random.Random(0)

    def seconds(prompt: int, count: int) -> float:
        return generate(generator.choices(TOKEN_IDS, k=prompt), count)

    speeds = {}
    seconds(WARM_UP_TOKENS, 2)
    if job.prompt:
        if job.full_warm_up:
            seconds(job.prompt, 1)
        speeds["prefill"] = job.prompt / seconds(job.prompt, 1)
    if job.generate:
        speeds["decode"] = job.generate / seconds(1, job.generate)
    return speeds


def main() -> None:
    peer, folder, settings, job_text = sys.argv[1:]
    job = Job(**json.loads(job_text))
    load = {"openvino": load_openvino, "onnxruntime": load_onnxruntime}[peer]
    print(json.dumps(measure(load(Path(folder), json.loads(settings), job.threads), job)))


if __name__ == "__main__":
    main()
