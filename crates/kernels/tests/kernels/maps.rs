use dualfit_kernels::{
    Error, Kernel, Matrix, PolynomialFeatures, feature_map_of, is_positive_semidefinite, radial,
    subset_products,
};

#[test]
fn monomials_come_by_degree_then_in_dictionary_order() {
    let (map, x) = (PolynomialFeatures::new(3), Matrix::from_rows(&[[2.0, 3.0]]).unwrap());
    let values = [2.0, 3.0, 4.0, 6.0, 9.0, 8.0, 12.0, 18.0, 27.0];
    assert_eq!(map.transform(x.to_sparse().view()).unwrap().values(), values);
    let names = ["a", "b", "a^2", "a*b", "b^2", "a^3", "a^2*b", "a*b^2", "b^3"];
    assert_eq!(map.names(&["a", "b"]).unwrap(), names);
    assert_eq!(map.features(10), Ok(285));
    assert!(matches!(
        PolynomialFeatures::new(30).features(100),
        Err(Error::TooManyFeatures { .. })
    ));
}

#[test]
fn subset_products_are_the_product_kernels_features() {
    let x = Matrix::from_rows(&[[2.0, 3.0, -1.0], [1.0, -2.0, 5.0]]).unwrap();
    let mapped = subset_products(x.view()).unwrap();
    assert_eq!(mapped.row(0).values(), [1.0, 2.0, 3.0, -1.0, 6.0, -2.0, -3.0, -6.0]);
    assert_eq!(mapped.row(0).dot(mapped.row(1).values()), 3.0 * -5.0 * -4.0);
    assert_eq!(radial(x.view()).unwrap().row(1).values(), [1.0, -2.0, 5.0, 30.0]);
}

#[test]
fn a_gram_matrix_factors_into_features_of_its_rank() {
    let x = Matrix::from_rows(&[[1.0, 2.0], [0.5, -1.0], [3.0, 0.1], [-2.0, 1.0]]).unwrap();
    let gram = Kernel::Linear.gram(x.view(), x.view()).unwrap();
    assert_eq!(is_positive_semidefinite(gram.view()), Ok(true));
    let map = feature_map_of(gram.view()).unwrap();
    assert_eq!(map.ncols(), 2);
    let again = Kernel::Linear.gram(map.view(), map.view()).unwrap();
    assert!(again.values().iter().zip(gram.values()).all(|(a, b)| (a - b).abs() < 1e-13));

    let indefinite = Matrix::from_rows(&[[1.0, 1.000_001], [1.000_001, 1.0]]).unwrap();
    assert_eq!(is_positive_semidefinite(indefinite.view()), Ok(false));
    assert!(matches!(feature_map_of(indefinite.view()), Err(Error::Indefinite { .. })));
}
