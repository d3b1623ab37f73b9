"""Launches that cannot work, the backbone's precision and place, and the published model's size."""

import importlib.util
import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from accelerate.utils import DistributedType
from huggingface_hub import constants
from safetensors.torch import load_file
from transformers import LlamaConfig, LlamaForCausalLM

import hf_okt
from hf_okt.cli import main
from hf_okt.core.distributed.launch import check_launch
from hf_okt.core.models import backbone
from hf_okt.okt.data.rows import histories_of
from hf_okt.okt.task import OKTTask

ROOT = Path(__file__).parents[2]
needs_bitsandbytes = pytest.mark.skipif(
    not importlib.util.find_spec("bitsandbytes"), reason="bitsandbytes is not installed"
)
FSDP = {"ACCELERATE_USE_FSDP": "true", "FSDP_VERSION": "2"}


def launched(zero_stage=None, **deepspeed_config):
    """What is checked of the arguments of two processes."""
    plugin = zero_stage and SimpleNamespace(zero_stage=zero_stage, deepspeed_config=deepspeed_config)
    state = SimpleNamespace(distributed_type=DistributedType.MULTI_GPU)
    off = dict.fromkeys(["fsdp", "fsdp_plugin_args", "save_on_each_node"])
    return SimpleNamespace(deepspeed_plugin=plugin, distributed_state=state, world_size=2, **off)


@pytest.mark.parametrize(
    ("environment", "args", "quantization", "message"),
    [
        (FSDP, launched(), "8bit", "sharded by FSDP. Add --quantization none.*ddp.yaml or deepspeed_zero2.yaml"),
        ({}, launched(3), "4bit", "sharded by ZeRO-3. Add --quantization none"),
        (FSDP | {"FSDP_VERSION": "1"}, launched(), "none", "fsdp_version: 2"),
        (FSDP | {"FSDP_ACTIVATION_CHECKPOINTING": "true"}, launched(), "none", "--activation_checkpointing true"),
        ({}, launched(2, optimizer={"type": "AdamW"}), "none", "one learning rate"),
    ],
)
def test_a_launch_that_cannot_work_names_one_that_does(monkeypatch, environment, args, quantization, message):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(hf_okt.UserError, match=message):
        check_launch(args, quantization)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--fsdp", "FSDP needs a launcher"),
        ("--save_on_each_node true", "on a shared disk"),
        ("--enable_jit_checkpoint true", "Use --save_steps"),
        ("--save_only_model true --resume_from_checkpoint latest", "--save_only_model"),
        ("--model_name_or_path some/backbone", "Run `hf download some/backbone`"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_before_anything_is_written(refused, train_flags, tmp_path, flags, message):
    assert message in refused("train", "okt", *train_flags, "--output_dir", tmp_path / "out", *flags.split())
    assert not (tmp_path / "out").exists()


def code_loss(folder, course, **options):
    predictor = hf_okt.pipeline(folder, dtype=torch.float32, **options).predictor
    queries = list(histories_of(course).recorded.values())[:4]
    kinds = {type(module).__name__ for module in predictor.model.modules()} & {"Linear8bitLt", "Linear4bit"}
    return kinds, *(
        sum(losses.mean() for losses in each.token_losses(queries)) for each in (predictor, predictor.untrained())
    )


@needs_bitsandbytes
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("trained_in", ["none", "8bit", "4bit"])
def test_what_is_learned_in_one_precision_holds_in_the_others(train_flags, course, tmp_path, trained_in, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    flags = f"--quantization {trained_in} --use_cpu {device == 'cpu'} --learning_rate 0.02 --max_steps 6"
    flags += " --outcome_steps 0 --eval_strategy no --save_strategy no --activation_checkpointing true"
    main(["train", "okt", *train_flags, *flags.split(), "--output_dir", str(tmp_path)])
    for quantization, layers in {"none": set(), "8bit": {"Linear8bitLt"}, "4bit": {"Linear4bit"}}.items():
        kinds, trained, untrained = code_loss(tmp_path, course, quantization=quantization, device=device)
        assert kinds == layers
        assert trained < 0.95 * untrained


@needs_bitsandbytes
@pytest.mark.parametrize("quantization", ["8bit", "4bit"])
def test_evaluating_in_the_middle_of_quantised_training_changes_no_weight(train_flags, tmp_path, quantization):
    # At these widths, bitsandbytes would repack 4-bit weights on a CPU with AVX512-bf16, and say nothing.
    flags = [*train_flags, "--model_name_or_path", resized(train_flags, tmp_path / "wide", 64)]
    flags += f"--quantization {quantization} --max_steps 2 --outcome_steps 0 --warmup_steps 0 --eval_steps 1".split()
    flags += ["--head_dropout", "0"]  # An evaluation draws a random number.
    for strategy in ("steps", "no"):
        main(["train", "okt", *flags, "--eval_strategy", strategy, "--output_dir", str(tmp_path / strategy)])
    evaluated, undisturbed = (load_file(tmp_path / name / "model.safetensors") for name in ("steps", "no"))
    torch.testing.assert_close(evaluated, undisturbed, rtol=0, atol=0)


def resized(train_flags, folder, width):
    tiny = train_flags[train_flags.index("--model_name_or_path") + 1]
    config = LlamaConfig.from_pretrained(tiny, hidden_size=width, intermediate_size=2 * width, head_dim=16)
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(shutil.copytree(tiny, folder))
    return str(folder)


@needs_bitsandbytes
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("width", [32, 40, 64, 96])
def test_a_layer_is_put_in_4_bits_only_where_that_keeps_it_close(train_flags, tmp_path, width, dtype):
    folder, inputs = resized(train_flags, tmp_path / "backbone", width), torch.randn(1, 9, width, dtype=dtype)
    settings = [backbone.BackboneSettings(model_name_or_path=folder, quantization=bits) for bits in ("none", "4bit")]
    exact, rounded = (
        backbone.load_backbone(each, torch.device("cpu"), dtype).model.layers[0].mlp.up_proj(inputs)
        for each in settings
    )
    assert (rounded - exact).norm() < 0.12 * exact.norm()
    assert torch.equal(rounded, exact) == (width != 64)


def test_a_downloaded_backbone_serves_offline_at_its_recorded_revision_or_from_a_folder(
    refused, train_flags, backbones, course_file, tmp_path
):
    assert constants.HF_HUB_OFFLINE
    repository = Path(constants.HF_HUB_CACHE, "models--tests--moving")

    def download(commit, name):
        shutil.copytree(backbones[name], repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    def predictions(*flags):
        output, brief = tmp_path / "p.jsonl", ["--max_rows", "2", "--max_new_tokens", "3"]
        main(["predict", str(model), "--data", course_file, "--output", str(output), *brief, *flags])
        return output.read_text()

    model, first = tmp_path / "model", "a" * 40
    train = ["train", "okt", *train_flags, "--model_name_or_path", "tests/moving", "--output_dir", str(model)]
    download(first, "llama")
    main([*train, "--max_steps", "1"])
    expected = predictions()
    other = ["--model_name_or_path", "tests/other", "--resume_from_checkpoint", "latest"]
    assert "on the backbone tests/moving, not tests/other" in refused(*train, *other)

    download("b" * 40, "gpt2")
    (model / "config.json").unlink()
    main([*train, "--max_steps", "1", "--resume_from_checkpoint", "latest"])
    assert json.loads((model / "config.json").read_text())["model_revision"] == first
    assert predictions() == expected

    shutil.rmtree(repository)
    assert f"hf download tests/moving --revision {first}" in refused("predict", model, "--data", course_file)
    assert predictions("--model_name_or_path", backbones["llama"]) == expected


@pytest.fixture
def llama3(tmp_path):
    sizes = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "vocab_size": 128256}
    LlamaConfig(**sizes, num_attention_heads=32, num_key_value_heads=8).save_pretrained(tmp_path)
    recipe = runpy.run_path(str(ROOT / "recipes" / "okt_llama3.py"))["SETTINGS"]
    config = OKTTask().parse_training(
        "train", ["--output_dir", "unused", "--model_name_or_path", str(tmp_path)], recipe
    )[2]
    return config, backbone.outline_backbone(config)


@needs_bitsandbytes
def test_llama_3_8b_builds_with_the_recipe_and_has_the_documented_size(llama3):
    from transformers import BitsAndBytesConfig
    from transformers.integrations import replace_with_bnb_linear

    config, outline = llama3
    assert outline.num_parameters() == 8_030_261_248
    assert config.quantization == "8bit"
    outline = replace_with_bnb_linear(outline, ["lm_head"], BitsAndBytesConfig(load_in_8bit=True))
    outline.is_loaded_in_8bit = True
    config.known_keys = list(range(300))
    with torch.device("meta"):
        model = hf_okt.OKTModel(config, outline)
    assert all(weight.is_meta for weight in model.parameters())
    assert type(model.backbone.model.layers[0].mlp.up_proj.base_layer).__name__ == "Linear8bitLt"
    sizes = {
        part: sum(weight.numel() for weight in getattr(model, part).parameters() if weight.requires_grad)
        for part in ("backbone", "state", "projection", "head")
    }
    attention, mlp = 2 * (4096 + 4096) + 2 * (4096 + 1024), 3 * (4096 + 14336)
    assert sizes["backbone"] == 128 * (32 * (attention + mlp) + 4096 + 128256)
    page = (ROOT / "docs" / "scaling.md").read_text()
    assert [size for size in [*sizes.values(), sum(sizes.values())] if f"| {size:,} |" not in page] == []


@needs_bitsandbytes
def test_a_backbone_too_large_for_one_gpu_may_fit_several(llama3, monkeypatch):
    config, outline = llama3
    monkeypatch.setattr(backbone, "memory_bytes", lambda _: 12 * 2**30)
    monkeypatch.setattr(backbone, "best_dtype", lambda _: torch.bfloat16)
    backbone.check_fits(config, outline, torch.device("cuda"))
    config.quantization = "none"
    with pytest.raises(hf_okt.UserError, match=r"take 15\.0 GiB.*fsdp\.yaml"):
        backbone.check_fits(config, outline, torch.device("cuda"))
    backbone.check_fits(config, outline, torch.device("cuda"), shards=2)
