require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.pipe"];

# To throw spam away, or to file it as spam, does not make it good mail. Mail clients make folders
# of their own for both, which have no special use, so their usual names are listed too.
if environment :matches "imap.mailbox" [
  "*Trash*", "*Deleted*", "Bin", "*Papierkorb*", "*Gelöscht*", "*Corbeille*", "*supprimés*",
  "*Papelera*", "*eliminados*", "*Cestino*", "*Prullenbak*", "*Lixeira*",
  "Junk*", "INBOX?Junk*", "Spam", "INBOX?Spam"
] {
  stop;
}
if environment :matches "imap.mailbox" "*" {
  if anyof (specialuse_exists "${1}" "\\Trash", specialuse_exists "${1}" "\\Junk") {
    stop;
  }
}

pipe :copy "learn" ["ham"];
