"""What every other package needs: options, errors, settings and threads."""
