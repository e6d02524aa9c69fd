//! Very wide sparse matrices without their empty columns.

use dualfit_matrix::{Error, Matrix, Monitor, StoredColumns};

const WIDTH: usize = 1 << 17;

fn wide(width: usize) -> Matrix {
    Matrix::csr(width, vec![0, 2, 2, 4], vec![5, 70_000, 3, 5], vec![1.0, 2.0, 3.0, 4.0]).unwrap()
}

#[test]
fn only_columns_that_store_something_are_kept() {
    let x = wide(1 << 30);
    let stored = StoredColumns::of(x.view()).unwrap();
    assert_eq!((stored.width(), stored.columns()), (1 << 30, &[3, 5, 70_000][..]));
    let narrow = Matrix::from_rows(&[[0.0, 1.0, 2.0], [0.0; 3], [3.0, 4.0, 0.0]]).unwrap();
    assert_eq!(stored.select(x.view()).unwrap().to_dense(), narrow);

    let unseen = Matrix::csr(1 << 30, vec![0, 2], vec![4, 5], vec![8.0, 9.0]).unwrap();
    assert_eq!(stored.select(unseen.view()).unwrap().to_dense().values(), [0.0, 9.0, 0.0]);
    assert!(matches!(stored.select(narrow.view()), Err(Error::Features { .. })));
}

#[test]
fn ordinary_matrices_are_left_alone_and_an_empty_one_keeps_a_column() {
    let x = crate::example(3, 50);
    assert_eq!(StoredColumns::of(x.view()), None);
    assert_eq!(StoredColumns::of(x.to_sparse().view()), None);
    let empty = Matrix::csr(WIDTH, vec![0, 0], vec![], vec![]).unwrap();
    assert_eq!(StoredColumns::of(empty.view()).unwrap().columns(), [0]);
}

#[test]
fn coefficients_go_back_to_their_columns_if_memory_allows() {
    let stored = StoredColumns::of(wide(WIDTH).view()).unwrap();
    let w = stored.scatter(&[1.0, 2.0, 3.0], &Monitor::default()).unwrap();
    assert_eq!((w.len(), w[3], w[5], w[70_000], w.iter().sum()), (WIDTH, 1.0, 2.0, 3.0, 6.0));
    assert_eq!(stored.gather(&w), [1.0, 2.0, 3.0]);
    let refused = stored.scatter(&[1.0, 2.0, 3.0], &Monitor::new(1 << 19, || None));
    assert!(matches!(refused, Err(Error::Memory { .. })));
}

#[test]
fn stored_columns_are_checked_when_loaded() {
    let stored = StoredColumns::of(wide(WIDTH).view()).unwrap();
    assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&stored).unwrap()), Ok(stored));
    for columns in ["[2,1]", "[1,1]", "[9]"] {
        let text = format!(r#"{{"width":9,"columns":{columns}}}"#);
        assert!(serde_json::from_str::<StoredColumns>(&text).is_err());
    }
}
