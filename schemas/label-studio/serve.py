"""Run Label Studio with `page.js` on its pages, and no leftover snapshots.

It takes the arguments of `label-studio`. `coherence studio start` runs this in Label Studio's own
environment, where coherence is not installed.
"""

import os
import sys
from pathlib import Path

SCRIPT = Path(__file__).with_name("page.js").read_text(encoding="utf-8")


def with_script(get_response):
    """A Django middleware."""

    def respond(request):
        response = get_response(request)
        if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
            tag = f'<script nonce="{request.csp_nonce}">{SCRIPT}</script></head>'
            response.content = response.content.replace(b"</head>", tag.encode(), 1)
        return response

    return respond


def remove_file(instance, **_):
    """Label Studio Community keeps the file of a deleted snapshot, so each pull would leave a full copy."""
    instance.file.delete(save=False)


if __name__ == "__main__":
    from django.conf import settings
    from django.db.models.signals import post_delete
    from label_studio import server

    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.MIDDLEWARE.append(f"__main__.{with_script.__name__}")
    post_delete.connect(remove_file, sender="data_export.Export")
    server.main()
