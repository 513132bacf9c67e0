require ["copy", "vnd.dovecot.pipe"];

pipe :copy "learn" ["ham"];
