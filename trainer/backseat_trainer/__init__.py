"""Trains the local model's LoRA adapter, by the methods of two papers.

OpenWebRL (arXiv 2606.02031)
    warm start by SFT              sft/train.py
    multi-turn GRPO                grpo.py, objectives/group.py
    PPO's clipped loss             objectives/evaluative.py

OpenClaw-RL (arXiv 2603.10165)
    next-state signals             data/index.py reads them; the backend's signals/ draws them
    evaluative signal              objectives/evaluative.py, objectives/credit.py
    directive signal               objectives/directive.py (top-K on-policy distillation), online/teacher.py
    hybrid objective               objectives/hybrid.py, online/train.py
    the asynchronous trainer       service/process.py, service/trainer.py

Ours
    data augmentation              augment/
    the gate on each update        engine/gate.py
    the one training loop          engine/fit.py
"""

from backseat_shared.compat import keep_old_names

keep_old_names(__name__)
