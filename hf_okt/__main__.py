"""`python -m hf_okt` is `hf-okt`, in the form that `accelerate launch -m hf_okt` needs."""

from hf_okt.cli import main

main()
