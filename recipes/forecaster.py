"""The forecaster: outcomes, the chance of staying stuck, and reasons. It trains in seconds, and downloads nothing.

python recipes/forecaster.py --data COURSE --output_dir runs/forecaster
"""

import hf_okt

if __name__ == "__main__":
    hf_okt.run_recipe("okt", model_type="forecaster")
