# The shells' scripts, and the hidden command that they ask.
drilltop_SOURCES += src/cli/complete.c src/cli/complete.h src/cli/complete_names.c

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
dist_zshcompletion_DATA = completion/_drilltop
dist_fishcompletion_DATA = completion/drilltop.fish
dist_bashcompletion_DATA = completion/drilltop.bash
