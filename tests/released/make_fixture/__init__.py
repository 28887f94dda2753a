"""Makes `0.1.0.tar.xz`: model files, a site, its backup and spools, as that release wrote them.

The archive is the record of what users have, so a failing test is no reason to make it anew.
On Linux with a C compiler, in a checkout of e3e8087 into which this folder is copied:

    PYTHONPATH=.:platform .venv/bin/python -m tests.released.make_fixture 0.1.0.tar.xz

So all that it imports from outside this folder has the names of that commit, and not today's.

The clock is set back so that the site is over a year old from the first day, and whatever depends
on its age shows at once. Every image is simulated. The password and the tokens open only this site.

    models/        model files, photos, and `answers.json` from `estimate --json`
    home/          $BELTLAB_HOME of the stopped server, with jobs still queued
    backup.tar     the same site, from `backup`
    spools/        an agent's unsent frames
    site.json      how to sign in, the ids, and what the API answered

The site's streams have 14 lab samples and a live model each, but for `uncalibrated`:

    calibrated     particle size, with two batches that have verdicts and issued reports
    uncalibrated   particle size, with frames alone
    local          particle size, with features and no image
    fine-tuned     particle size, outlined by the weights of `segmenter.model`
    challenged     particle size, with a second version that stands by as the challenger
    mass, copper   with a lab result, a running batch and a training run among the queued work

xz stores the copies of an image, and of the fine-tuned weights, only once.
"""
