//! Fits on which rounding, or a constant in the objective, could mislead.

use std::time::Duration;

use dualfit_svm::{
    Control, Error, HardMargin, Kernel, LinearSvc, LinearSvr, Loss, Matrix, NuSvc, NuSvr, OneClass,
    OneClassModel, Status, Svc, Svr, SvrModel, Targets, libsvm,
};

use super::{assert_close, noisy, tight};

fn mapped(x: &Matrix, map: impl Fn(usize, f64) -> f64) -> Matrix {
    let values = x.rows().flat_map(|row| row.iter().map(|(j, value)| map(j, value)));
    Matrix::dense(x.nrows(), x.ncols(), values.collect()).unwrap()
}

/// The first column as seconds, which take a shift without rounding, and the same as timestamps.
fn seconds_and_timestamps(x: &Matrix) -> [Matrix; 2] {
    [0.0, 1.7e9].map(|epoch| mapped(x, |j, z| if j == 0 { epoch + (1e6 * z).round() } else { z }))
}

#[test]
fn the_nu_machines_fit_timestamps_as_they_do_seconds() {
    for seed in 0..4 {
        let (x, y, labels) = noisy(40, 3, 2, seed);
        let fits = seconds_and_timestamps(&x).map(|x| {
            let svr = NuSvr::new(Kernel::Linear).fit(x.view(), &y).unwrap();
            let svc = NuSvc::new(Kernel::Linear).nu(0.7).fit(x.view(), &labels).unwrap();
            assert_eq!([svr.status, svc.status], [Status::Optimal; 2]);
            (svr.model.predict(x.view()).unwrap(), [svr.certificate, svc.certificate])
        });
        let [(near, at_zero), (far, shifted)] = fits;
        assert_close(&far, &near, 1e-2);
        for (a, b) in at_zero.iter().zip(shifted) {
            assert!(a.dual.unwrap() <= b.primal && b.dual.unwrap() <= a.primal, "{a:?} {b:?}");
        }
    }
}

#[test]
fn the_search_for_a_width_finds_what_the_dual_solver_does() {
    for (seed, nu) in [(0, 0.6), (1, 0.7), (2, 0.9), (3, 0.8)] {
        let (x, y, labels) = noisy(60, 2, 2, seed);
        let x = mapped(&x, |_, z| z + 2.0);
        let gram = Kernel::Linear.gram(x.view(), x.view()).unwrap();
        let [planes, sums] =
            [(Kernel::Linear, &x), (Kernel::Precomputed, &gram)].map(|(kernel, x)| {
                let (x, control) = (x.view(), &tight());
                let svr = NuSvr::new(kernel.clone()).nu(nu).fit_with(x, &y, control).unwrap().model;
                let svc =
                    NuSvc::new(kernel.clone()).nu(nu).fit_with(x, &labels, control).unwrap().model;
                let one = OneClass::new(kernel).nu(nu).fit_with(x, None, control).unwrap().model;
                let decision = svc.decision(x).unwrap().into_values();
                [svr.predict(x).unwrap(), decision, one.decision(x).unwrap()]
            });
        planes.iter().zip(&sums).for_each(|(plane, sum)| assert_close(plane, sum, 1e-4));
    }
}

#[test]
fn overlapping_hulls_leave_no_margin_in_any_units() {
    let (x, _, labels) = noisy(100, 3, 2, 0);
    for units in [[1.0; 3], [1e-5, 1.0, 1e6]] {
        let x = mapped(&x, |j, z| z * units[j]);
        let refusal = NuSvc::new(Kernel::Linear).nu(0.02).fit(x.view(), &labels).unwrap_err();
        assert_eq!(refusal, Error::NuTooSmall { nu: 0.02 });
        let fit = OneClass::new(Kernel::Linear).fit(x.view()).unwrap();
        assert_eq!((fit.status, fit.certificate.primal), (Status::Optimal, 0.0));
    }
}

#[test]
fn a_polynomial_kernel_on_large_values_is_its_monomials() {
    let (x, y, labels) = noisy(60, 2, 2, 1);
    let x = mapped(&x, |_, z| (3e3 * z).round());
    let kernel = Kernel::poly(1.0, 1.0, 2);
    let monomials = x.rows().map(|row| {
        let (a, b, root) = (row.values()[0], row.values()[1], 2.0_f64.sqrt());
        [a * a, root * a * b, b * b, root * a, root * b]
    });
    let monomials = Matrix::from_rows(&Vec::from_iter(monomials)).unwrap();

    let svr = Svr::new(kernel.clone()).fit(x.view(), &y).unwrap();
    let plane = LinearSvr::new().fit(monomials.view(), &y).unwrap();
    assert_close(&[svr.certificate.primal], &[plane.certificate.primal], 2e-6);
    let predicted = svr.model.predict(x.view()).unwrap();
    assert_close(&predicted, &plane.model.predict(monomials.view()).unwrap(), 1e-2);
    assert!(svr.model.certify(x.view(), &y).unwrap().reaches(1e-6));

    let svc = Svc::new(kernel).fit(x.view(), &labels).unwrap();
    let plane = LinearSvc::new().fit(monomials.view(), &labels).unwrap();
    assert_close(&[svc.certificate.primal], &[plane.certificate.primal], 2e-6);
    assert_eq!([svr.status, svc.status], [Status::Optimal; 2]);

    // LIBSVM's file could hold only the sum, whose terms are here 1e22 times its result.
    let cubic = Svr::new(Kernel::poly(1.0, 1.0, 3)).fit(x.view(), &y).unwrap().model;
    let refusal = libsvm::Model::from_regressor(&cubic, None, libsvm::Columns::From(1));
    assert!(matches!(refusal, Err(Error::Libsvm(_))));
}

#[test]
fn a_wild_target_pulls_no_harder_than_a_mild_outlier() {
    let (x, mut y, _) = noisy(150, 2, 2, 2);
    for kernel in [Kernel::Linear, Kernel::rbf(1.0)] {
        let mut mild = Vec::new();
        for outlier in [50.0, 2e9, 1e15, 3.4e38] {
            y[0] = outlier;
            let fits = [
                Svr::new(kernel.clone()).fit(x.view(), &y).unwrap(),
                NuSvr::new(kernel.clone()).nu(0.45).fit(x.view(), &y).unwrap(),
            ];
            for (k, fit) in fits.into_iter().enumerate() {
                assert_eq!(fit.status, Status::Optimal, "{kernel:?} {outlier} {k}");
                assert!(fit.model.certify(x.view(), &y).unwrap().reaches(1e-6));
                mild.push(fit.model.predict(x.view()).unwrap());
                assert_close(&mild[mild.len() - 1], &mild[k], 0.03);
            }
        }
    }
}

#[test]
fn an_offset_in_targets_that_teach_nothing_is_mere_rounding() {
    let x = Matrix::from_rows(&[[0.0]; 3]).unwrap();
    for offset in [0.0, 2000.0, 1e6] {
        let y = [offset + 0.1, offset, offset];
        let fit = Svr::new(Kernel::rbf(1.0)).c(0.05).epsilon(0.0047).fit(x.view(), &y).unwrap();
        assert_eq!(fit.status, Status::Optimal, "{offset}");
        // The tube's lower wall rests on the two equal targets.
        assert_close(&[fit.certificate.primal], &[0.05 * (0.1 - 2.0 * 0.0047)], 1e-6);
    }
}

#[test]
fn an_optimum_of_zero_is_reached_on_a_constant_target_and_on_centred_rows() {
    let (x, _, _) = noisy(4, 6, 2, 8);
    let y = Targets::weighted(&[3.7; 4], &[0.003, 170.1, 0.7, 31.9]);
    for kernel in [Kernel::Linear, Kernel::rbf(1.0)] {
        let fit = NuSvr::new(kernel).nu(0.9).fit(x.view(), y).unwrap();
        assert_eq!((fit.status, fit.certificate.primal), (Status::Optimal, 0.0));
    }
    // The origin is in their hull only up to the rounding of the means.
    let means = x.view().transpose().mul_vec(&[0.25; 4]);
    let fit =
        OneClass::new(Kernel::Linear).nu(0.3).fit(mapped(&x, |j, z| z - means[j]).view()).unwrap();
    assert_eq!((fit.status, fit.certificate.primal), (Status::Optimal, 0.0));
}

#[test]
fn a_margin_at_the_edge_of_rounding_is_not_called_inseparable() {
    let rows = [
        [7522.122, 0.012, 0.213],
        [5014.671, 0.018, 0.238],
        [7391.314, 0.037, 0.324],
        [7542.961, 0.031, 0.301],
    ];
    let (x, labels) = (Matrix::from_rows(&rows).unwrap(), [0, 0, 1, 1]);
    let kernel = Kernel::poly(Kernel::default_gamma(x.view(), None).unwrap(), 0.0, 3);
    for gap in [1e-6, 1e-9] {
        let control = Control::default().gap(gap);
        let fit = HardMargin::new(kernel.clone()).fit_with(x.view(), &labels, &control).unwrap();
        assert!(fit.certificate.reaches(1e-5), "{:?}", fit.certificate);
        assert_eq!(fit.model.predict(x.view()).unwrap(), labels);
    }
}

/// So near w = 0 every row of two equal classes is inside the margin, and w = C ℓ′(0) Σ yᵢxᵢ.
#[test]
fn tiny_features_are_still_fitted() {
    let (x, _, labels) = noisy(200, 3, 2, 3);
    let x = mapped(&x, |_, z| 1e-6 * z);
    let signs = Vec::from_iter(labels.iter().map(|&label| 2.0 * label as f64 - 1.0));
    for (loss, slope) in [(Loss::Hinge, 1.0), (Loss::SquaredHinge, 2.0)] {
        let fit = LinearSvc::new().loss(loss).fit(x.view(), &labels).unwrap();
        let expected = x.view().transpose().mul_vec(&signs).into_iter().map(|sum| slope * sum);
        assert_eq!(fit.status, Status::Optimal);
        assert_close(fit.model.coefficients()[0], &Vec::from_iter(expected), 0.02);
    }
    let x = Matrix::from_rows(&[[0.0], [1e-8], [3e-8], [4e-8]]).unwrap();
    let fit = HardMargin::new(Kernel::Linear).fit(x.view(), &[0, 0, 1, 1]).unwrap();
    assert_eq!(fit.status, Status::Optimal);
    assert_close(&[fit.certificate.primal], &[0.5e16], 2e-6);
}

/// A constant added to the kernel is a constant of the objective, and leaves the decision values.
#[test]
fn one_class_is_not_ended_by_a_constant_in_its_kernel() {
    let (x, _, _) = noisy(80, 2, 2, 4);
    let gram = Kernel::rbf(0.5).gram(x.view(), x.view()).unwrap();
    let [plain, raised] = [0.0, 1e6].map(|constant| {
        let gram = mapped(&gram, |_, k| k + constant);
        let fit = OneClass::new(Kernel::Precomputed).nu(0.33).fit(gram.view()).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        fit.model.decision(gram.view()).unwrap()
    });
    assert_close(&raised, &plain, 0.02);
}

#[test]
fn a_gram_matrix_keeps_its_gap_when_printed_or_held_in_single_precision() {
    let (x, _, labels) = noisy(70, 3, 2, 5);
    let gram = Kernel::Linear.gram(x.view(), x.view()).unwrap();
    let optimum = Svc::new(Kernel::Linear).fit(x.view(), &labels).unwrap().certificate.primal;
    let roundings: [fn(f64) -> f64; 3] = [
        |k| format!("{k:.5e}").parse().unwrap(),
        |k| format!("{k:.5}").parse().unwrap(),
        |k| f64::from(k as f32),
    ];
    for round in roundings {
        let gram = mapped(&gram, |_, k| round(k));
        let fit = Svc::new(Kernel::Precomputed).fit(gram.view(), &labels).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        assert_close(&[fit.certificate.primal], &[optimum], 1e-3);
        assert!(fit.model.certify(gram.view(), &labels).unwrap().reaches(1e-6));
    }
    // Far more than its digits explain is still indefinite.
    let values = gram.values().iter().enumerate().map(|(k, v)| v - 0.01 * f64::from(k % 71 == 0));
    let gram = Matrix::dense(70, 70, values.collect()).unwrap();
    let fit = Svc::new(Kernel::Precomputed).fit(gram.view(), &labels).unwrap();
    assert_eq!((fit.status, fit.certificate.dual), (Status::Stationary, None));
}

#[test]
fn a_long_first_product_keeps_the_time_limit() {
    let (x, y, labels) = noisy(60_000, 2, 2, 6);
    let (x, kernel) = (x.view(), Kernel::rbf(1.0));
    let control = Control::default().time_limit(Duration::ZERO);
    let refusals = [
        OneClass::new(kernel.clone()).fit_with(x, None, &control).err(),
        NuSvc::new(kernel.clone()).fit_with(x, &labels, &control).err(),
        NuSvr::new(kernel).fit_with(x, &y, &control).err(),
    ];
    let many = Vec::from_iter((0..60_000).map(|i| i % 20));
    let pairs = NuSvc::new(Kernel::rbf(1.0)).fit_with(x, &many, &control).err();
    for refusal in refusals.into_iter().chain([pairs]) {
        assert_eq!(refusal, Some(dualfit_matrix::Stopped::TimeLimit.into()));
    }
}

#[test]
fn memory_follows_what_is_stored_and_not_the_width() {
    let wide = |width: u32| {
        let indices = vec![0, 1, 2, width - 1];
        Matrix::csr(width as usize, vec![0, 1, 2, 3, 4], indices, vec![1.0, 2.0, 1.0, 3.0]).unwrap()
    };
    let (labels, svc) = ([0, 1, 0, 1], Svc::new(Kernel::rbf(0.5)));
    let [narrow, huge] = [5, u32::MAX].map(|width| {
        let fit = svc.fit_with(wide(width).view(), &labels, &tight()).unwrap();
        // No training row uses column 3, which still adds to every distance.
        let new = Matrix::csr(width as usize, vec![0, 2], vec![1, 3], vec![1.0, 1.0]).unwrap();
        fit.model.decision(new.view()).unwrap().into_values()
    });
    assert_close(&huge, &narrow, 1e-6);

    let planes = [5, 1 << 20].map(|width| {
        let fit = LinearSvc::new().fit(wide(width).view(), &labels).unwrap();
        [1, width as usize - 1].map(|j| fit.model.coefficients()[0][j])
    });
    assert_close(&planes[1], &planes[0], 1e-2);
    let refusal = LinearSvc::new().fit(wide(u32::MAX).view(), &labels).unwrap_err();
    assert!(matches!(refusal, Error::Data(dualfit_matrix::Error::Memory { .. })), "{refusal}");
}

#[test]
fn a_saved_model_with_a_setting_out_of_range_is_refused() {
    fn refused<M: serde::Serialize + serde::de::DeserializeOwned>(
        model: &M,
        setting: &str,
    ) -> bool {
        let mut saved = serde_json::to_value(model).unwrap();
        saved["objective"][setting] = (-1.0).into();
        serde_json::from_value::<M>(saved)
            .is_err_and(|error| error.to_string().starts_with(setting))
    }
    let (x, y, _) = noisy(20, 2, 2, 7);
    let svr = Svr::new(Kernel::rbf(1.0)).fit(x.view(), &y).unwrap().model;
    let nu = NuSvr::new(Kernel::rbf(1.0)).fit(x.view(), &y).unwrap().model;
    let one = OneClass::new(Kernel::rbf(1.0)).fit(x.view()).unwrap().model;
    assert!(refused::<SvrModel>(&svr, "c") && refused(&svr, "epsilon") && refused(&nu, "nu"));
    assert!(refused::<OneClassModel>(&one, "nu"));
}

/// Every row lies on its margin, where the bound on a plain product's rounding costs C times over.
#[test]
fn a_narrow_kernel_on_wide_rows_reaches_the_gap_at_a_large_c() {
    let (x, _, y) = noisy(420, 400, 2, 1);
    let fit = Svc::new(Kernel::rbf(0.2)).c(1e6).fit(x.view(), &y).unwrap();
    assert_eq!(fit.status, Status::Optimal);
    // K is the identity but for 1e-30, so each multiplier is 1 and the optimum is n/2.
    for found in [fit.certificate, fit.model.certify(x.view(), &y).unwrap()] {
        assert!(found.reaches(1e-6) && found.dual.unwrap() <= 210.0 && 210.0 <= found.primal);
    }
}
