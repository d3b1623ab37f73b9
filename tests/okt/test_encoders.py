import json

import pytest
import torch
from torch import nn

import hf_okt
from hf_okt.cli import main
from hf_okt.okt.model import encoders

PLUGIN = """
import hf_okt
from torch import nn

hf_okt.register_state_encoder("last", lambda inputs, size: nn.Sequential(nn.Dropout(0.5), nn.Linear(inputs, size)))
"""


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(encoders, "_ENCODERS", {})


def test_an_own_encoder_is_reloaded_only_when_the_user_names_its_file(train_flags, course_file, tmp_path, refused):
    (tmp_path / "first.py").write_text(PLUGIN)
    (tmp_path / "again.py").write_text(PLUGIN)
    train = ["train", "okt", *train_flags, "--state_encoder", "last", "--output_dir", str(tmp_path / "model")]
    assert "--plugin" in refused(*train)
    assert "nothing.py is no Python file" in refused(*train, "--plugin", tmp_path / "nothing.py")
    main([*train, "--plugin", str(tmp_path / "first.py")])
    assert "first.py" not in (tmp_path / "model" / "config.json").read_text()
    trained = hf_okt.OKTModel.from_pretrained(tmp_path / "model")
    assert "state.encoder.1.weight" in trained.stored_weights()

    encoders._ENCODERS.clear()
    evaluate = ["evaluate", str(tmp_path / "model"), "--data", course_file, "--max_programs", "0"]
    assert "'last' is unknown" in refused(*evaluate)
    main([*evaluate, "--plugin", str(tmp_path / "again.py")])
    assert json.loads((tmp_path / "model" / "metrics.json").read_text())["weights"] == trained.weights_digest()


class Wrapped(nn.Module):
    def __init__(self, function, inputs, size):
        super().__init__()
        self.function, self.layer = function, nn.Linear(inputs, size)

    def forward(self, steps):
        return self.function(self.layer(steps))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda states: states.flip(1).cumsum(1).flip(1), "leaks"),
        (lambda states: states - states.mean(0), "leaks"),
        (lambda states: (states, None), "one tensor"),
        (lambda states: states[:, -1], "one tensor"),
    ],
)
def test_an_encoder_that_leaks_or_has_another_shape_is_refused(function, message, make_model):
    hf_okt.register_state_encoder("own", lambda *sizes: Wrapped(function, *sizes))
    with pytest.raises(hf_okt.UserError, match=message):
        make_model(state_encoder="own")


def test_a_leak_behind_a_closed_gate_and_a_buffer_that_would_be_lost_are_refused(make_model):
    def gated(*sizes):
        encoder = Wrapped(lambda states: states.flip(1), *sizes)
        nn.init.zeros_(encoder.layer.weight)
        return encoder

    def with_buffer(*sizes):
        encoder = nn.Linear(*sizes)
        encoder.register_buffer("noise", torch.randn(3))
        return encoder

    for encoder, message in {gated: "leaks", with_buffer: "buffers 'noise'"}.items():
        hf_okt.register_state_encoder("own", encoder)
        with pytest.raises(hf_okt.UserError, match=message):
            make_model(state_encoder="own")


def test_an_own_encoder_gets_gradients_from_the_code(make_model, course):
    hf_okt.register_state_encoder("own", lambda *sizes: Wrapped(lambda states: states.cumsum(1), *sizes))
    model, collator = make_model(state_encoder="own")
    model(**collator(course["train"].to_list()[:6])).loss_sums[:, 0].sum().backward()
    assert torch.count_nonzero(model.state.encoder.layer.weight.grad)
