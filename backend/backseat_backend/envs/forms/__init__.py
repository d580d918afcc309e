"""Generated forms for the warm start.

MiniWoB++ alone would teach a model that every form has a Submit button, that every task spells out its
steps, and that pages hold nothing else. These drills have everyday wordings, forms sent with Enter, choices
that the task leaves open, clutter, and a user who steps in. They share no wording with the demo's shop.
"""
