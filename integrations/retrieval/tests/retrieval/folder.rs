use std::fs;

use typed_agent_retrieval::Document;

#[test]
fn a_folder_gives_its_visible_documents_under_their_paths() {
    let folder = tempfile::Builder::new().prefix(".hidden").tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("sub")).unwrap();
    fs::create_dir(path(".git")).unwrap();
    let utf16: Vec<_> = "\u{feff}Größe".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(path("sub/B.TXT"), utf16).unwrap();
    fs::write(path("a.md"), "\u{feff}# A").unwrap();
    fs::write(path(".git/secret.md"), "Secret").unwrap();
    fs::write(path("photo.png"), [0xff]).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(path(".git/secret.md"), path("link.md")).unwrap();

    let documents = Document::read_folder(folder.path()).unwrap();
    assert_eq!(documents, [Document::new("a.md", "# A"), Document::new("sub/B.TXT", "Größe")]);
}

#[test]
fn a_folder_that_cannot_be_read_whole_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let error = |name| Document::read_folder(folder.path().join(name)).unwrap_err().to_string();
    assert!(error("missing").contains("missing"));
    assert!(error("").contains("is no folder with .md"));
    fs::write(folder.path().join("old.txt"), b"caf\xe9").unwrap();
    assert!(error("").contains("old.txt is not UTF-8"));
}
