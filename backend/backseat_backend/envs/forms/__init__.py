"""Generated forms for the warm start.

MiniWoB++ alone would teach a model that every form has a Submit button, that every task spells out its
steps, and that pages hold nothing else. These drills have everyday wordings, forms sent with Enter, choices
that the task leaves open, clutter, and a user who steps in.

They never show the demo's shop, its products or its deliveries, but they do share wordings with it: the tasks
"Order the ..." and "Purchase ...", and the buttons "Place order" and "Continue". The benchmark of corrections has
tasks in those words too. So neither of them tests on wholly unseen wording.
"""
