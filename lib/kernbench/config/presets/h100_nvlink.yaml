# Eight NVIDIA H100 SXM GPUs on an NVLink switch, running NCCL 2.29.2. A GPU is one SIP with one PE.
# It models communication only: the GEMM array keeps the default machine's figures.
#
# published: github.com/ai-dynamo/aiconfigurator, systems/h100_sxm.yaml
# fitted:    to nccl-tests times measured on 2 and 8 GPUs; see docs/validation.md
# neutral:   set so that it costs and limits nothing
version: 1

host:
  launch_ns: 5000                 # fitted

system:
  sips: 8                         # published
  network: switch                 # published
  link:
    bandwidth_gb_s: 330           # fitted; the published peak is 450
    latency_ns: 800               # fitted: one step of a ring, software included

sip: {cubes: {rows: 1, cols: 1}}  # neutral

cube:
  pes: {rows: 1, cols: 1}         # neutral
  hbm:
    capacity_gib: 80              # published
    bandwidth_gb_s: 3350          # published
    latency_ns: 0                 # neutral

pe:
  port_gb_s: 1e9                  # neutral, like all below but slot_kib
  cpu: {issue_cycles: 0}
  dma: {setup_cycles: 0}
  tcm: {scratch_kib: 16777216, read_gb_s: 1e9, write_gb_s: 1e9}
  math: {lanes: 65536, setup_cycles: 0}
  ipcq:
    slots: 65536
    slot_kib: 2048                # fitted: the size of the pieces in which a buffer goes round
    setup_cycles: 0
