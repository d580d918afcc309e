"""The fence, behind which a routine is practised on a signed-in site.

The browser has no network. Each of its requests is handed to us: `live.py` fetches the approved ones for the routine,
and `replay.py` answers the model's from what the routine was sent. So only the routine ever reaches the site.
"""
