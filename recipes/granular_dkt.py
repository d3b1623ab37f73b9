"""Granular DKT, a comparison model without a language model. It trains in about a minute.

The head reads the LSTM's state and a fixed embedding of the next statement. `--head_inputs state features` adds the
history's features, which gives the default model's head.

    python recipes/granular_dkt.py --data COURSE --output_dir runs/dkt
"""

import hf_okt

if __name__ == "__main__":
    hf_okt.run_recipe("okt", model_type="granular_dkt", head_inputs=["state"])
