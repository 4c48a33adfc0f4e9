# Which versions the cases run on. `repromatrix plan` shows the cells that this gives.
torch: [2.7, 2.8, latest]
python: [auto]
cuda: [cpu, default]

# These keep a first run short. `--case '*'` runs every case, and `--case export` one folder.
cases:
  # The founding bugs.
  - einx-*
  - xla2-tensor-subclass
  - native-property-getter
  - eager-then-compile-rank
  - triton-reduce-overhead
  - einops-rearrange-recompiles
  # One more from each folder.
  - resumed-lr-decays-twice
  - backward-pre-hook-warning
  - det-hessian-nan
  - namedtuple-attr-lost
  - view-of-aliased-input
  - argmax-after-transpose
  - export-save-complex-scalar
  - lazy-linear-loaded-features
  - gloo-broadcast-strided
  - numpy-separated-indices

profiles:
  full:
    torch: [">=2.3", nightly]
    python: [3.11, 3.12]
    cases: "*"
