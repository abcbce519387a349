"""Register the admin of every feature. Django discovers only this module."""

from django.contrib.admin import site

import mediaindex.accounts.admin
import mediaindex.catalogue.admin
import mediaindex.dialogue.admin
import mediaindex.jobs.admin
import mediaindex.libraries.admin
import mediaindex.purging.admin
import mediaindex.review.admin
import mediaindex.scoring.admin
import mediaindex.webhooks.admin  # noqa: F401

site.site_header = site.site_title = "mediaindex"
